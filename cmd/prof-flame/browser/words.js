// Boxes and searches in words.

import {spellChange} from '../../../libcommon/browser/change.js';
import {spellShare, spellWeight} from '../../../libcommon/browser/quantity.js';

/**
 * @typedef {import('./graph.js').Graph} Graph
 * @typedef {import('./graph.js').Search} Search
 * @typedef {import('./graph.js').Box} Box
 */

/**
 * The lines of a tooltip, below the name.
 * @type {(graph: Graph, box: Box, focus: Box) => string[]}
 */
export function describeBox(graph, box, focus) {
	const {unit, counted, reverse, diff, baseScale} = graph.settings;
	const {count, weight, blocked, base} = graph.measure(box), all = graph.measure(graph.root);
	const {kind, module, inBoth = false} = graph.caption(box), self = graph.selfWeight(box);
	/** @type {(part: number, whole: number) => string} */
	const amount = (part, whole) => `${spellWeight(part, unit)}, ${spellShare(part, whole)}`;
	const samples = counted ? `${spellWeight(count, 'samples')}, ` : '';
	const origin = box.crowd ? 'Click to spread them out' :
		[kind === 'marker' || box.row === 0 ? '' : kind.replace('jit', 'JIT'), module].filter(Boolean).join(' · ');
	const zoomed = focus.row > 0 && box.row > focus.row;
	return (diff ? [
		`Before: ${amount(base, all.base)}`,
		`After: ${amount(weight, all.weight)}`,
		`Change: ${spellChange(base * baseScale, weight, inBoth)}`,
		origin,
	] : [
		`${samples}${amount(weight, all.weight)} of all`,
		zoomed ? `${spellShare(weight, graph.measure(focus).weight)} of this view` : '',
		self && !reverse && !box.crowd ? `Self: ${amount(self, all.weight)}` : '',
		blocked && kind !== 'blocked' ? `Blocked for ${spellShare(blocked, weight)} of its time` : '',
		origin,
	]).filter(Boolean);
}

/** @type {(graph: Graph, search: Search, focus: Box) => string} */
export function describeSearch(graph, search, focus) {
	if (search.captions.size === 0)
		return 'No match';
	const {unit, diff} = graph.settings, found = search.measure(graph.root), all = graph.measure(graph.root);
	const after = `${spellShare(found.weight, all.weight)} (${spellWeight(found.weight, unit)})`;
	if (diff)
		return `Matched ${spellShare(found.base, all.base)} (${spellWeight(found.base, unit)}) → ${after}`;
	const inView = spellShare(search.measure(focus).weight, graph.measure(focus).weight);
	return `Matched ${after}${focus.row ? `, ${inView} of this view` : ''}`;
}
