// What the threads of a row of the timeline were doing at one moment.

import {fitted} from '../../../libcommon/browser/names.js';
import {NONE} from '../../../libcommon/browser/tree.js';

/** @typedef {import('./selection.js').Selection} Selection */

/** How many of the innermost calls a tooltip names. */
const MOMENT_CALLS = 4;

/**
 * The stack of the sample that stands for `time`, or of one that is at most `slack` away; or NONE.
 * @type {(selection: Selection, number: number, time: number, slack: number) => number}
 */
function stackAt({profile, admitted}, number, time, slack) {
	const track = profile.tracks[number], next = profile.findSample(track, time);
	const wait = next < track.end ? profile.beginning(track, next, 0) - time : Infinity;
	const since = next > track.first ? time - profile.times[next - 1] : Infinity;
	const stack = profile.columns.sampleStack[wait <= since ? next : next - 1];
	return Math.min(wait, since) <= slack && admitted[stack] ? stack : NONE;
}

/**
 * Of several threads, one that runs is described. `callee` is its innermost function outside the kernel, or NONE.
 * @type {(selection: Selection, tracks: number[], time: number, slack: number) => {lines: string[], callee: number}}
 */
export function describeMoment(selection, tracks, time, slack) {
	const {profile, states, stacks: {functions, starts, ends}} = selection;
	const present = tracks.map(track => ({track, stack: stackAt(selection, track, time, slack)}))
		.filter(({stack}) => stack !== NONE).sort((left, right) => states[left.stack] - states[right.stack]);
	if (present.length === 0)
		return {lines: ['no sample'], callee: NONE};
	const [{track, stack}] = present, {state, wait} = profile.contextOf(stack), {name, tid} = profile.tracks[track];
	const calls = [...functions.subarray(starts[stack], ends[stack])].reverse();
	const first = Math.max(0, calls.findIndex(callee => profile.functions[callee].kind !== 'kernel'));
	const counts = ['running', 'runnable', 'blocked'].flatMap((word, number) => {
		const {length} = present.filter(it => states[it.stack] === number);
		return length ? `${length} ${word}` : [];
	});
	const doing = wait === NONE ? state || 'running' : profile.functions[wait].name.slice(1, -1);
	return {
		lines: [
			...present.length > 1 ? [counts.join(', ')] : [],
			tracks.length > 1 ? `${name}${tid < 0 ? '' : ` ${tid}`}: ${doing}` : doing,
			...calls.slice(first, first + MOMENT_CALLS).map((callee, i) =>
				`${i ? 'from' : 'in'} ${fitted(profile.functions[callee].short, 70)}`),
		],
		callee: calls[first],
	};
}
