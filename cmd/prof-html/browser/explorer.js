// Holds the view and all that follows from it, and keeps the address and the panels in step with it.

import {Address} from '../../../libcommon/browser/address.js';
import {cached} from '../../../libcommon/browser/cache.js';
import {Search} from '../../../libcommon/browser/search.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {findHottest, tallyFunctions} from './costs.js';
import {applyTheme, keepingFocus} from './dom.js';
import {Selection} from './selection.js';
import {Stacks} from './stacks.js';
import {FIRST_VIEW, parseRange} from './view.js';

/** @typedef {import('./view.js').View} View */

/** @extends {Address<View>} */
export class Explorer extends Address {
	/** @param {import('./profile.js').Profile} profile */
	constructor(profile) {
		super(FIRST_VIEW, () => {
			applyTheme(this.view.theme);
			keepingFocus(() => this.panels.forEach(panel => panel.show()));
		});
		this.profile = profile;
		/** @type {{show(): void}[]} */
		this.panels = [];
		this.caches = {stacks: cached(), selection: cached(), tallies: cached(), matches: cached(), hottest: cached()};
	}

	/** The time that the timeline shows. */
	get span() {
		return parseRange(this.view.span, this.profile.whole);
	}

	get stacks() {
		const {profile, view} = this;
		return this.caches.stacks([view.hide, view.own, view.without], () => new Stacks(profile, view));
	}

	get selection() {
		const {profile, stacks, view} = this;
		return this.caches.selection([stacks, view.range, view.threads, view.state, view.label, view.focus],
			() => new Selection(profile, stacks, view));
	}

	get tallies() {
		return this.caches.tallies([this.selection], () => tallyFunctions(this.selection));
	}

	/** What the search has found, or null. */
	get matches() {
		const {profile, stacks, view: {search}} = this;
		return this.caches.matches([stacks, search], () =>
			search ? new Search(profile.functions, stacks, search) : null);
	}

	/** The selected function. Until the reader picks one it is the hottest, or that which has grown the most. */
	get selected() {
		const {profile, selection, matches} = this, chosen = profile.findFunction(this.view.select);
		return chosen !== NONE ? chosen : this.caches.hottest([selection, matches], () => findHottest(selection,
			callee => matches ? matches.functions[callee] > 0 : profile.functions[callee].kind !== 'marker'));
	}

	/**
	 * Whether both profiles of a comparison have the function.
	 * @type {(callee: number) => boolean}
	 */
	isInBoth(callee) {
		const tally = this.tallies.get(callee);
		return tally !== undefined && tally.total.weight > 0 && tally.total.base > 0;
	}
}
