// The longest single waits. A click on one takes the timeline to it.

import {changeDetector} from '../../../libcommon/browser/cache.js';
import {nameCell} from './cells.js';
import {button, byId, element} from './dom.js';
import {spellSeconds} from './ruler.js';
import {movedRange, spellRange} from './view.js';

/**
 * @typedef {import('./explorer.js').Explorer} Explorer
 * @typedef {{sample: number, length: number}} Wait Its last sample, and its length in nanoseconds.
 */

/** Only a few waits of one call path are listed, or a pool of idle threads would fill the list. */
const MAX_WAITS = 50, MAX_WAITS_ALIKE = 3;

/** @type {(left: Wait, right: Wait) => number} */
const longerFirst = (left, right) => right.length - left.length;

/**
 * The range does not narrow them, since a click sets it.
 * @type {(explorer: Explorer) => Wait[]}
 */
function findLongestWaits({profile, selection, matches}) {
	const {sampleStack, sampleWait, sampleWeight, stackCall} = profile.columns;
	/** @type {Map<number, Wait[]>} */
	const paths = new Map();
	for (const {first, end} of selection.tracks.map(track => profile.tracks[track])) {
		for (let sample = first; sample < end; sample++) {
			const stack = sampleStack[sample];
			if (!sampleWait[sample] || !selection.admitted[stack] || (matches && !matches.stacks[stack]))
				continue;
			const length = sampleWeight[sample] + sampleWait[sample] - 1, alike = paths.get(stackCall[stack]) || [];
			if (length > (alike[MAX_WAITS_ALIKE - 1]?.length || 0))
				paths.set(stackCall[stack], [...alike, {sample, length}].sort(longerFirst).slice(0, MAX_WAITS_ALIKE));
		}
	}
	return [...paths.values()].flat().sort(longerFirst).slice(0, MAX_WAITS);
}

/**
 * The program's own functions on a stack, or else those outside the kernel, innermost first.
 * @type {(explorer: Explorer, stack: number) => import('./profile.js').Callee[]}
 */
function waitingFunctions({profile, stacks: {functions, starts, ends}}, stack) {
	const calls = [...functions.subarray(starts[stack], ends[stack])].reverse();
	const own = calls.filter(callee => profile.isOwnCode[callee]);
	const outside = calls.filter(callee => profile.functions[callee].kind !== 'kernel');
	return (own.length ? own : outside.length ? outside : calls).map(callee => profile.functions[callee]);
}

/** @type {(explorer: Explorer, wait: Wait) => HTMLElement} */
function waitButton(explorer, {sample, length}) {
	const {profile} = explorer, {functions, whole} = profile, stack = profile.columns.sampleStack[sample];
	const [callee, caller] = waitingFunctions(explorer, stack), track = profile.stackTracks[stack];
	const to = profile.times[sample] + 1, from = Math.max(whole.from, to - 1 - length / 1000);
	const doing = functions[profile.contextOf(stack).wait].name.slice(1, -1);
	const place = [caller && `from ${caller.short}`, doing, profile.tracks[track].name].filter(Boolean).join(', ');
	const moment = {
		range: spellRange({from, to}, whole), span: spellRange(movedRange({from, to}, 0, 3, whole), whole),
		row: String(track), select: callee.key,
	};
	return button({class: 'row', 'data-key': sample, title: place}, () => explorer.go(moment),
		element('span', {class: 'length'}, profile.spell(length)), nameCell(callee),
		element('span', {class: 'detail'}, place),
		element('span', {class: 'amount'}, `at ${spellSeconds(from, (whole.to - whole.from) / 1000)} s`));
}

export class WaitsPanel {
	/** @param {Explorer} explorer */
	constructor(explorer) {
		this.explorer = explorer;
		this.hasChanged = changeDetector();
	}

	show() {
		const {explorer} = this, {profile, stacks, matches, view} = explorer;
		if (!this.hasChanged(stacks, matches, view.threads, view.state, view.label, view.focus))
			return;
		const waits = profile.settings.timed && !profile.changes ? findLongestWaits(explorer) : [];
		byId('longest').hidden = waits.length === 0;
		byId('waits').replaceChildren(...waits.map(wait => waitButton(explorer, wait)));
	}
}
