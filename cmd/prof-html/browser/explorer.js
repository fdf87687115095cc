// Holds the view and all that follows from it, and keeps the address and the panels in step with it.

import {matchNames} from '../../../libcommon/browser/names.js';
import {findHottest, tallyFunctions} from './costs.js';
import {applyTheme, keepingFocus} from './dom.js';
import {NONE} from './profile.js';
import {Selection} from './selection.js';
import {Stacks} from './stacks.js';
import {parseView, spellView, valuesOf} from './view.js';

/**
 * @typedef {import('./view.js').View} View
 * @typedef {{functions: Uint8Array, stacks: Uint8Array}} Matches a flag for each of both
 */

/** Gives a function that says whether its arguments differ from those of its last call. */
export function changeDetector() {
	/** @type {unknown[]} */
	let last = [];
	return (/** @type {unknown[]} */ ...inputs) => {
		const changed = inputs.some((input, i) => i >= last.length || input !== last[i]);
		last = inputs;
		return changed;
	};
}

/** Gives a function that computes its value anew only when `inputs` have changed. */
export function cached() {
	const hasChanged = changeDetector();
	/** @type {any} */
	let value;
	/** @type {<Value>(inputs: unknown[], compute: () => Value) => Value} */
	const get = (inputs, compute) => hasChanged(...inputs) ? value = compute() : value;
	return get;
}

export class Explorer {
	/** @param {import('./profile.js').Profile} profile */
	constructor(profile) {
		this.profile = profile;
		this.view = parseView(location.hash);
		/** @type {{show(): void}[]} */
		this.panels = [];
		this.caches = {stacks: cached(), selection: cached(), tallies: cached(), matches: cached(), hottest: cached()};
		addEventListener('hashchange', () => this.show(parseView(location.hash)));
	}

	/**
	 * Changes the view in a step that Back undoes.
	 * @param {Partial<View>} changes
	 */
	go(changes) {
		const view = {...this.view, ...changes};
		if (spellView(view) !== spellView(this.view))
			history.pushState(null, '', spellView(view));
		this.show(view);
	}

	/**
	 * Changes the view without a step in the history, as each key of a word does.
	 * @param {Partial<View>} changes
	 */
	adjust(changes) {
		const view = {...this.view, ...changes};
		history.replaceState(null, '', spellView(view));
		this.show(view);
	}

	show(view = this.view) {
		this.view = view;
		applyTheme(view.theme);
		keepingFocus(() => this.panels.forEach(panel => panel.show()));
	}

	get stacks() {
		const {profile, view: {hide}} = this;
		return this.caches.stacks([hide], () =>
			new Stacks(profile, valuesOf(hide).map(key => profile.findFunction(key))));
	}

	get selection() {
		const {profile, stacks, view} = this;
		return this.caches.selection([stacks, view.range, view.threads, view.state, view.label, view.focus],
			() => new Selection(profile, stacks, view));
	}

	get tallies() {
		return this.caches.tallies([this.selection], () => tallyFunctions(this.selection));
	}

	/**
	 * What the search has found.
	 * @returns {Matches | null}
	 */
	get matches() {
		const {profile, stacks, view: {search}} = this;
		return this.caches.matches([stacks, search], () => {
			if (!search)
				return null;
			const whole = matchNames(profile.functions.map(({name}) => name), search);
			const short = matchNames(profile.functions.map(callee => callee.short), search);
			const functions = Uint8Array.from(whole, (found, i) => Number(found || short[i]));
			return {functions, stacks: stacks.holdingAny(functions)};
		});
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
