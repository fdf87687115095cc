// How a cost or a function is shown in a table, a list or a margin.

import {spellShare} from '../../../libcommon/browser/quantity.js';
import {element, swatch} from './dom.js';
import {functionPaint} from './painter.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('../../../libcommon/browser/cost.js').Cost} Cost
 */

/**
 * The share on a bar, of which the blocked part is blue, and the amount. A cost of nothing is blank.
 * @type {(selection: Selection, cost: Cost, style?: string) => HTMLElement}
 */
export function costCell({profile, total}, {weight, blocked}, style = '') {
	const [whole, running] = [weight, weight - blocked].map(part => `${100 * part / (total.weight || 1)}%`);
	const cell = element('span', {class: `cost ${style}`, 'data-weight': weight,
		style: `--whole:${whole};--running:${running}`});
	if (weight) {
		cell.append(element('span', {class: 'share'}, spellShare(weight, total.weight)),
			element('span', {class: 'amount'}, profile.spellInColumn(weight)));
	}
	return cell;
}

/**
 * By how much a cost has grown, as an amount, or in points of share.
 * @type {(selection: Selection, cost: Cost, style?: string) => HTMLElement}
 */
export function growthCell(selection, cost, style = '') {
	const {profile, total} = selection, growth = selection.growth(cost), size = Math.abs(growth);
	const text = profile.settings.share ? spellShare(size, total.weight) : profile.spellInColumn(size);
	return element('span', {class: `growth ${style} ${growth > 0 ? 'more' : 'less'}`, 'data-base': cost.base,
		title: `Before: ${profile.spell(cost.base)}`}, size < 1e-6 ? '' : `${growth > 0 ? '+' : '−'}${text}`);
}

/**
 * The scopes of a name, the name itself, and its arguments.
 * @type {(name: string) => string[]}
 */
function splitName(name) {
	let masked = name;
	for (let last = ''; last !== masked;)
		masked = (last = masked).replace(/<[^<>]*>|\([^()]*\)/g, list => ' '.repeat(list.length));
	const [head, {length} = ''] = /^(.*(?:::|[./#])(?=[^\s\d]))?\S*/.exec(masked) || [''];
	return [name.slice(0, length), name.slice(length, head.length), name.slice(head.length)];
}

/**
 * Where there is too little room, a name gives up its scopes first, then its arguments, and lastly itself.
 * @type {(callee: import('./profile.js').Callee) => HTMLElement}
 */
export function nameCell(callee) {
	const {name, short, module, file} = callee, [scope, core, rest] = splitName(short);
	return element('span', {class: 'function', title: name, 'data-module': module, 'data-file': file},
		swatch(functionPaint(callee)),
		element('span', {class: 'parts'}, element('span', {class: 'scope'}, element('bdi', {}, scope)),
			element('span', {class: 'core'}, core), element('span', {class: 'rest'}, rest)));
}
