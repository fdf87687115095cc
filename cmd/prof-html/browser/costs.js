// Self and total cost of functions, calls and lines. A stack counts once, however often it holds one.

import {noCost} from '../../../libcommon/browser/cost.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {BLOCKED} from './selection.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('../../../libcommon/browser/cost.js').Cost} Cost
 * @typedef {{self: Cost, total: Cost, lastStack: number}} Tally
 * @typedef {Map<number, Tally>} Tallies
 * @typedef {{own: Tally, callers: Tallies, callees: Tallies, places: Map<number, Tallies>}} Breakdown
 *     `places` is by file, and then by line.
 */

/** @type {() => Tally} */
function emptyTally() {
	return {self: noCost(), total: noCost(), lastStack: NONE};
}

/**
 * Each function's tally, by its index; none if no selected stack holds it.
 * @param {Selection} selection
 */
export function tallyFunctions(selection) {
	const {members, weights, states, profile, stacks: {functions, starts, ends}} = selection;
	const {stackBase} = profile.columns, count = profile.functions.length;
	// This loop sees millions of frames, so it adds into flat arrays, and leaves counts out.
	const [total, base, blocked] = [0, 1, 2].map(() => new Float64Array(count));
	const lastStacks = new Int32Array(count).fill(NONE);
	const tallies = profile.functions.map(emptyTally);
	for (let member = 0; member < members.length; member++) {
		const stack = members[member], weight = weights[stack], before = stackBase[stack];
		const waited = states[stack] === BLOCKED ? weight : 0;
		for (let i = starts[stack], end = ends[stack]; i < end; i++) {
			const callee = functions[i];
			if (lastStacks[callee] === stack)
				continue;
			lastStacks[callee] = stack;
			total[callee] += weight;
			base[callee] += before;
			blocked[callee] += waited;
		}
		selection.addStack(tallies[functions[ends[stack] - 1]].self, stack);
	}
	tallies.forEach((tally, i) => Object.assign(tally.total, {weight: total[i], base: base[i], blocked: blocked[i]}));
	return new Map([...tallies.entries()].filter(([callee]) => lastStacks[callee] !== NONE));
}

/** A thread that is blocked for more than this part of its time only idles. */
const IDLE_SHARE = 0.99;

/**
 * The stacks of the threads that work, or all if none does.
 * @type {(selection: Selection) => Int32Array}
 */
function workingStacks(selection) {
	const {members, profile: {stackTracks}} = selection, idle = new Set(selection.tracks.filter(track =>
		selection.loadOf(track).blocked > IDLE_SHARE * selection.loadOf(track).weight));
	const working = idle.size > 0 ? members.filter(stack => !idle.has(stackTracks[stack])) : members;
	return working.length > 0 && !selection.profile.changes ? working : members;
}

/**
 * The function to show first. A library's time goes to the innermost caller that is own code, since that is
 * where something can be done about it. NONE if no function is eligible.
 * @type {(selection: Selection, isEligible: (callee: number) => boolean) => number}
 */
export function findHottest(selection, isEligible) {
	const {profile, weights, baseScale, stacks: {functions, starts, ends}} = selection;
	const {stackBase} = profile.columns;
	const eligible = Uint8Array.from(profile.functions, (_, callee) => Number(isEligible(callee)));
	const own = eligible.map((flag, callee) => flag & profile.isOwnCode[callee]);
	const working = workingStacks(selection);
	/** @type {[Uint8Array, Int32Array][]} */
	const attempts = [[own, working], [own, selection.members], [eligible, working], [eligible, selection.members]];
	for (const [candidates, members] of attempts.filter(([flags]) => flags.includes(1))) {
		const heats = new Float64Array(candidates.length), isSeen = new Uint8Array(candidates.length), seen = [];
		for (let member = 0; member < members.length; member++) {
			const stack = members[member];
			let i = ends[stack] - 1;
			while (i >= starts[stack] && !candidates[functions[i]])
				i--;
			if (i < starts[stack])
				continue;
			if (!isSeen[functions[i]])
				seen.push(functions[i]);
			isSeen[functions[i]] = 1;
			heats[functions[i]] += weights[stack] - baseScale * stackBase[stack];
		}
		if (seen.length > 0)
			return seen.reduce((hottest, other) => heats[other] > heats[hottest] ? other : hottest);
	}
	return NONE;
}

/** @type {<Value>(map: Map<number, Value>, key: number, create: () => Value) => Value} */
function entryOf(map, key, create) {
	const known = map.get(key), value = known || create();
	if (!known)
		map.set(key, value);
	return value;
}

/**
 * One function's cost: in all, by caller, by callee and by line.
 * @type {(selection: Selection, callee: number) => Breakdown}
 */
export function breakDown(selection, callee) {
	const {members, profile, stacks: {functions, places, starts, ends}} = selection;
	const {placeFile, placeLine} = profile.columns;
	/** @type {Breakdown} */
	const result = {own: emptyTally(), callers: new Map(), callees: new Map(), places: new Map()};
	/** @type {(tally: Tally, stack: number, isLeaf: boolean) => void} */
	const add = (tally, stack, isLeaf) => {
		if (isLeaf)
			selection.addStack(tally.self, stack);
		if (tally.lastStack !== stack)
			selection.addStack(tally.total, stack);
		tally.lastStack = stack;
	};
	// The array's own search is several times as fast as a loop over its millions of frames.
	for (let member = 0, i = functions.indexOf(callee); i >= 0 && member < members.length; member++) {
		const stack = members[member], first = starts[stack], last = ends[stack] - 1;
		for (i = i < first ? functions.indexOf(callee, first) : i; i >= 0 && i <= last;
			i = functions.indexOf(callee, i + 1)) {
			add(result.own, stack, i === last);
			if (i > first)
				add(entryOf(result.callers, functions[i - 1], emptyTally), stack, i === last);
			if (i < last)
				add(entryOf(result.callees, functions[i + 1], emptyTally), stack, i + 1 === last);
			if (places[i] !== NONE && placeFile[places[i]]) {
				const lines = entryOf(result.places, placeFile[places[i]], () => new Map());
				add(entryOf(lines, placeLine[places[i]], emptyTally), stack, i === last);
			}
		}
	}
	return result;
}
