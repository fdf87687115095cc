// How a cost or a function is shown in a table, a list or a margin.

import {spellShare} from '../../../libcommon/browser/quantity.js';
import {element, swatch} from './dom.js';
import {functionPaint} from './painter.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./selection.js').Cost} Cost
 */

/**
 * The share on a bar, of which the blocked part is blue, and the amount. A cost of nothing is blank.
 * @type {(selection: Selection, cost: Cost) => HTMLElement}
 */
export function costCell({profile, total}, {weight, blocked}) {
	const [whole, running] = [weight, weight - blocked].map(part => `${100 * part / (total.weight || 1)}%`);
	const cell = element('span', {class: 'cost', 'data-weight': weight,
		style: `--whole:${whole};--running:${running}`});
	if (weight) {
		cell.append(element('span', {class: 'share'}, spellShare(weight, total.weight)),
			element('span', {class: 'amount'}, profile.spell(weight)));
	}
	return cell;
}

/**
 * By how much a cost has grown, as an amount, or in points of share.
 * @type {(selection: Selection, cost: Cost) => HTMLElement}
 */
export function growthCell(selection, cost) {
	const {profile, total} = selection, growth = selection.growth(cost), size = Math.abs(growth);
	const text = profile.settings.share ? spellShare(size, total.weight) : profile.spell(size);
	return element('span', {class: `growth ${growth > 0 ? 'more' : 'less'}`, 'data-base': cost.base,
		title: `Before: ${profile.spell(cost.base)}`}, size < 1e-6 ? '' : `${growth > 0 ? '+' : '−'}${text}`);
}

/** @type {(callee: import('./profile.js').Callee) => HTMLElement} */
export function nameCell(callee) {
	return element('span', {class: 'function', title: callee.name, 'data-module': callee.module},
		swatch(functionPaint(callee)), element('span', {class: 'keeps-end'}, element('bdi', {}, callee.short)));
}
