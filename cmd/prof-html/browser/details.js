// All about the selected function: its cost, its callers and callees, its source, and what can be done with it.

import {changeDetector} from '../../../libcommon/browser/cache.js';
import {spellShare} from '../../../libcommon/browser/quantity.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {costCell, growthCell, nameCell} from './cells.js';
import {breakDown} from './costs.js';
import {button, byId, element} from './dom.js';
import {kindInWords} from './painter.js';
import {placeOf} from './profile.js';
import {sourceOf} from './source.js';
import {toggled} from './view.js';

/**
 * @typedef {import('./explorer.js').Explorer} Explorer
 * @typedef {import('./costs.js').Tally} Tally
 */

const MAX_NEIGHBOURS = 50;

/** @type {(explorer: Explorer, neighbours: Map<number, Tally>) => HTMLElement[]} */
function neighbourList(explorer, neighbours) {
	const {profile, selection} = explorer;
	const ranked = [...neighbours].sort(([, left], [, right]) => right.total.weight - left.total.weight);
	const rows = ranked.slice(0, MAX_NEIGHBOURS).map(([callee, {total}]) =>
		button({class: 'row'}, () => explorer.go({select: profile.functions[callee].key}), costCell(selection, total),
			...profile.changes ? [growthCell(selection, total)] : [], nameCell(profile.functions[callee])));
	if (ranked.length > rows.length || ranked.length === 0)
		rows.push(element('p', {class: 'problem'}, ranked.length ? `and ${ranked.length - rows.length} more` : 'none'));
	return rows;
}

/** @type {(explorer: Explorer, tally: Tally) => string} */
function describeTally({profile, selection}, {self, total}) {
	/** @type {(cost: import('../../../libcommon/browser/cost.js').Cost) => string} */
	const amount = cost => `${profile.changes ? `${profile.spell(cost.base)} → ` : ''}` +
		`${profile.spellCost(cost)} (${spellShare(cost.weight, selection.total.weight)})`;
	const blocked = total.blocked ? ` · blocked for ${spellShare(total.blocked, total.weight)} of it` : '';
	return `Self ${amount(self)} · total ${amount(total)}${blocked}`;
}

/**
 * Works wherever the page was opened from, which the Clipboard API does not.
 * @param {string} text
 */
function copyText(text) {
	document.addEventListener('copy', event => {
		/** @type {DataTransfer} */ (event.clipboardData).setData('text/plain', text);
		event.preventDefault();
	}, {once: true});
	return document.execCommand('copy');
}

export class DetailsPanel {
	/** @param {Explorer} explorer */
	constructor(explorer) {
		this.explorer = explorer;
		this.hasChanged = changeDetector();
		/** @type {(id: string, action: (callee: import('./profile.js').Callee) => void) => void} */
		const onClick = (id, action) => byId(id).addEventListener('click', () =>
			explorer.selected === NONE || action(explorer.profile.functions[explorer.selected]));
		onClick('focus', ({key}) => explorer.go({focus: explorer.view.focus === key ? '' : key, select: key,
			zoom: ''}));
		onClick('hide', ({key}) => {
			const {hide, focus} = explorer.view;
			explorer.go({hide: toggled(hide, key), focus: focus === key ? '' : focus, select: ''});
		});
		onClick('copy', ({name}) => byId('copy').textContent = copyText(name) ? 'Copied' : 'Copy');
	}

	show() {
		const {explorer} = this, {profile, selection, selected} = explorer;
		if (!this.hasChanged(selection, selected))
			return;
		byId('details').hidden = selected === NONE;
		if (selected === NONE)
			return;
		const callee = profile.functions[selected], {name, short, kind} = callee;
		const {own, callers, callees, places} = breakDown(selection, selected), source = byId('source');
		byId('name').textContent = short;
		byId('whole-name').textContent = name === short ? '' : name;
		byId('origin').textContent = [kindInWords(kind), placeOf(callee)].filter(Boolean).join(' in ');
		byId('own-cost').textContent = describeTally(explorer, own);
		byId('copy').textContent = 'Copy';
		byId('focus').setAttribute('aria-pressed', String(selection.focus === selected));
		byId('callers').replaceChildren(...neighbourList(explorer, callers));
		byId('callees').replaceChildren(...neighbourList(explorer, callees));
		source.replaceChildren(...sourceOf(selection, selected, own, places));
		const hottest = /** @type {HTMLElement | null} */ (source.querySelector('.hottest'));
		const isInSight = !hottest || hottest.offsetTop + 40 < source.clientHeight;
		source.scrollTo(0, isInSight ? 0 : hottest.offsetTop - source.clientHeight / 2);
	}
}
