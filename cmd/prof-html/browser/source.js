// The source of the selected function, with the cost of each line in its margin.

import {costCell} from './cells.js';
import {element} from './dom.js';
import {baseName} from './profile.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./costs.js').Tally} Tally
 */

/** @type {(selection: Selection, number: number, text: string, tally: Tally | undefined) => HTMLElement} */
function sourceLine(selection, number, text, tally) {
	const margin = tally ? [costCell(selection, tally.self), costCell(selection, tally.total)] :
		[element('span', {class: 'cost'}), element('span', {class: 'cost'})];
	return element('div', {class: 'line'},
		element('span', {class: 'margin'}, ...margin, element('span', {class: 'number'}, String(number || '?'))),
		element('code', {}, text));
}

/**
 * Takes away the indentation that all lines have.
 * @type {(lines: [number, string][]) => [number, string][]}
 */
function unindented(lines) {
	const indents = lines.flatMap(([, text]) => /^\s*(?=\S)/.exec(text) || []).sort();
	let [shared = ''] = indents;
	while (shared && !indents[indents.length - 1].startsWith(shared))
		shared = shared.slice(0, -1);
	return lines.map(([number, text]) => [number, text.slice(shared.length)]);
}

/**
 * Lines that have samples are listed even without their text.
 * @type {(selection: Selection, callee: number, file: number, costs: Map<number, Tally>) => HTMLElement}
 */
function sourceFile(selection, callee, file, costs) {
	const {excerpts, files} = selection.profile;
	const excerpt = (excerpts || []).find(([owner, place]) => owner === callee && place === file);
	const [, , problem, lines] = excerpt || [callee, file, excerpts ? '' : 'the page was made with --no-source', []];
	const texts = new Map(unindented(lines)), sampled = [...costs].filter(([, {total}]) => total.weight > 0);
	const numbers = [...new Set([...texts.keys(), ...sampled.map(([number]) => number)])].sort((a, b) => a - b);
	const heat = (/** @type {Tally} */ {total}) => total.weight;
	const most = sampled.reduce((weight, [, tally]) => Math.max(weight, heat(tally)), 0);
	const advice = excerpts && lines.length === 0 ? '. Give prof-html its folder with --source-dir.' : '.';
	return element('div', {class: 'listing'},
		element('div', {class: 'file'}, element('h3', {}, files[file]), element('p', {class: 'problem'},
			problem && `${lines.length ? 'Take care' : 'No source'}: ${problem}${advice}`)),
		...numbers.map((number, i) => {
			const tally = costs.get(number), line = sourceLine(selection, number, texts.get(number) || '', tally);
			line.classList.toggle('after-gap', i > 0 && lines.length > 0 && numbers[i - 1] + 1 < number);
			line.style.setProperty('--heat', `${tally ? 100 * heat(tally) / (most || 1) : 0}%`);
			line.classList.toggle('hottest', tally !== undefined && heat(tally) === most);
			return line;
		}));
}

/** @type {(profile: import('./profile.js').Profile, callee: number, tally: Tally) => string} */
function whyNoLines({functions, settings, importedFrom, isOwnCode}, callee, {total}) {
	const {kind, module, name} = functions[callee];
	if (!total.weight && total.base)
		return 'It has vanished: only the base has samples of it.';
	if (!total.weight)
		return 'None of the selected samples holds it.';
	if (kind === 'marker' || name === '[kernel]')
		return 'It is not a function, and has no source.';
	if (importedFrom && settings.backend !== 'perf.data')
		return `The profile was read from ${importedFrom}, with no source lines for it.`;
	if (kind === 'kernel')
		return 'The kernel names its functions, but not their lines.';
	if (kind === 'script' || kind === 'jit')
		return 'Its runtime gave no source lines for it.';
	if (settings.hint)
		return 'There are no source lines until the profile has been through prof-symbolize.';
	const remedy = isOwnCode[callee] ? 'Build that with -g, or install' : 'Install';
	return module.startsWith('/') ?
		`No source lines for it were found in ${baseName(module)}. ${remedy} its debug symbols.` :
		'Its code is in no file, so it has no source lines.';
}

/**
 * The costliest file comes first.
 * @type {(selection: Selection, callee: number, tally: Tally, places: Map<number, Map<number, Tally>>) =>
 *     HTMLElement[]}
 */
export function sourceOf(selection, callee, tally, places) {
	const files = [...places].map(([file, costs]) =>
		({file, costs, weight: [...costs.values()].reduce((sum, {total}) => sum + total.weight, 0)}));
	const sampled = files.filter(({weight}) => weight > 0).sort((left, right) => right.weight - left.weight);
	if (sampled.length === 0)
		return [element('p', {class: 'problem'}, whyNoLines(selection.profile, callee, tally))];
	return sampled.map(({file, costs}) => sourceFile(selection, callee, file, costs));
}
