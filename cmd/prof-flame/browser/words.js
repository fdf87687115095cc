// Boxes and searches in words.

import {spellChange} from '../../../libcommon/browser/change.js';
import {spellShare, spellWeight} from '../../../libcommon/browser/quantity.js';

/**
 * @typedef {import('./graph.js').Graph} Graph
 * @typedef {import('../../../libcommon/browser/search.js').Search} Search
 * @typedef {import('../../../libcommon/browser/tree.js').Box} Box
 */

/**
 * The lines of a tooltip, below the name.
 * @type {(graph: Graph, box: Box, zoomed: Box) => string[]}
 */
export function describeBox(graph, box, zoomed) {
	const {unit, counted, reverse, diff, baseScale} = graph.settings, all = graph.total;
	const {total: {count, weight, blocked, base}, self} = box.measure();
	const {kind, module, file, inBoth} = graph.caption(box);
	/** @type {(part: number, whole: number) => string} */
	const amount = (part, whole) => `${spellWeight(part, unit)}, ${spellShare(part, whole)}`;
	const samples = counted ? `${spellWeight(count, 'samples')}, ` : '';
	const nature = kind === 'marker' || box.row === 0 ? '' : kind.replace('jit', 'JIT');
	const origin = kind === 'crowd' ? 'Click to spread them out' : [nature, module, file].filter(Boolean).join(' · ');
	return (diff ? [
		`Before: ${amount(base, all.base)}`,
		`After: ${amount(weight, all.weight)}`,
		`Change: ${spellChange(base * baseScale, weight, inBoth)}`,
		origin,
	] : [
		`${samples}${amount(weight, all.weight)} of all`,
		zoomed.row > 0 && box.row > zoomed.row ? `${spellShare(weight, zoomed.look.weight)} of this view` : '',
		self && !reverse ? `Self: ${amount(self, all.weight)}` : '',
		blocked && kind !== 'blocked' ? `Blocked for ${spellShare(blocked, weight)} of its time` : '',
		origin,
	]).filter(Boolean);
}

/** @type {(graph: Graph, search: Search, zoomed: Box) => string} */
export function describeSearch(graph, search, zoomed) {
	if (!search.functions.includes(1))
		return 'No match';
	/** @param {Int32Array} members */
	const foundAmong = members => graph.measure(members.filter(stack => search.stacks[stack]));
	const {unit, diff} = graph.settings, found = foundAmong(graph.members), all = graph.total;
	const after = `${spellShare(found.weight, all.weight)} (${spellWeight(found.weight, unit)})`;
	if (diff)
		return `Matched ${spellShare(found.base, all.base)} (${spellWeight(found.base, unit)}) → ${after}`;
	if (zoomed.row === 0)
		return `Matched ${after}`;
	const {members} = /** @type {import('../../../libcommon/browser/tree.js').TreeNode} */ (zoomed.identity);
	return `Matched ${after}, ${spellShare(foundAmong(members).weight, zoomed.look.weight)} of this view`;
}
