// The source of the selected function, with the cost of each line in its margin.

import {costCell} from './cells.js';
import {element} from './dom.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./costs.js').Tally} Tally
 */

/** @type {(selection: Selection, number: number, text: string, tally: Tally | undefined) => HTMLElement} */
function sourceLine(selection, number, text, tally) {
	const margin = tally ? [costCell(selection, tally.self), costCell(selection, tally.total)] :
		[element('span', {class: 'cost'}), element('span', {class: 'cost'})];
	return element('div', {class: 'line'}, ...margin,
		element('span', {class: 'number'}, number ? String(number) : '?'), element('code', {}, text));
}

/**
 * Lines that have samples are listed even without their text.
 * @type {(selection: Selection, callee: number, file: number, costs: Map<number, Tally>) => HTMLElement[]}
 */
function sourceFile(selection, callee, file, costs) {
	const {excerpts, files} = selection.profile;
	const excerpt = (excerpts || []).find(([owner, place]) => owner === callee && place === file);
	const [, , problem, lines] = excerpt || [callee, file, excerpts ? '' : 'the page was made with --no-source', []];
	const texts = new Map(lines), sampled = [...costs].filter(([, {total}]) => total.weight > 0);
	const numbers = [...new Set([...texts.keys(), ...sampled.map(([number]) => number)])].sort((a, b) => a - b);
	const heat = (/** @type {Tally} */ {total}) => total.weight;
	const most = sampled.reduce((weight, [, tally]) => Math.max(weight, heat(tally)), 0);
	const advice = excerpts && lines.length === 0 ? '. Give prof-html its folder with --source-dir.' : '.';
	return [
		element('h3', {class: 'file'}, files[file]),
		element('p', {class: 'problem'}, problem && `${lines.length ? 'Take care' : 'No source'}: ${problem}${advice}`),
		...numbers.map((number, i) => {
			const tally = costs.get(number), line = sourceLine(selection, number, texts.get(number) || '', tally);
			line.classList.toggle('after-gap', i > 0 && lines.length > 0 && numbers[i - 1] + 1 < number);
			line.style.setProperty('--heat', `${tally ? 100 * heat(tally) / (most || 1) : 0}%`);
			line.classList.toggle('hottest', tally !== undefined && heat(tally) === most);
			return line;
		}),
	];
}

/**
 * The costliest file comes first.
 * @type {(selection: Selection, callee: number, places: Map<number, Map<number, Tally>>) => HTMLElement[]}
 */
export function sourceOf(selection, callee, places) {
	const files = [...places].map(([file, costs]) =>
		({file, costs, weight: [...costs.values()].reduce((sum, {total}) => sum + total.weight, 0)}));
	const sampled = files.filter(({weight}) => weight > 0).sort((left, right) => right.weight - left.weight);
	if (sampled.length === 0) {
		const {kind} = selection.profile.functions[callee], advice = kind === 'user' ? ' Build with -g to get them.' :
			'';
		return [element('p', {class: 'problem'}, `The selected samples have no source lines for it.${advice}`)];
	}
	return sampled.flatMap(({file, costs}) => sourceFile(selection, callee, file, costs));
}
