// Every stack as a run of functions in one array, root first, which is what all the views walk.
// Functions are taken out of them by the rules of libcommon/profile/trimmer.h.

import {valuesOf} from '../../../libcommon/browser/address.js';
import {stacksHolding} from '../../../libcommon/browser/search.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {ROLE_HIDDEN, ROLE_MARKER, ROLE_OWN, UNKNOWN_FUNCTION, moduleOf} from './profile.js';

/** @typedef {import('./profile.js').Profile} Profile */

/**
 * Where each location's places begin, and lastly where all end.
 * @type {(profile: Profile) => Int32Array}
 */
function locationStarts({columns: {locationSize}}) {
	const starts = new Int32Array(locationSize.length + 1);
	locationSize.forEach((size, i) => starts[i + 1] = starts[i] + size);
	return starts;
}

/**
 * Two flags for each place: whether hiding functions leaves it, and whether all switches do.
 * @type {(profile: Profile, view: import('./view.js').View) => Uint8Array[]}
 */
function judgePlaces({functions, columns: {placeFunction, placeRole}}, view) {
	const keys = new Set(valuesOf(view.hide)), modules = new Set(valuesOf(view.without));
	// A stack that is cut must go on saying so.
	const isUnhidden = functions.map(({key, name}) => !keys.has(key) || name === '[truncated]');
	const isInShownModule = functions.map(callee => !modules.has(moduleOf(callee)));
	const unhidden = Uint8Array.from(placeFunction, callee => Number(isUnhidden[callee]));
	const kept = unhidden.map((flag, place) => {
		const role = placeRole[place], isWanted = view.own ? role === ROLE_OWN : role !== ROLE_HIDDEN;
		return flag & Number(role === ROLE_MARKER || (isWanted && isInShownModule[placeFunction[place]]));
	});
	return [unhidden, kept];
}

/**
 * How many of the flagged places lead to each call.
 * @type {(profile: Profile, flags: Uint8Array) => Int32Array}
 */
function callDepths(profile, flags) {
	const {callDistance, callLocation} = profile.columns, starts = locationStarts(profile);
	const sizes = starts.subarray(1).map((end, i) => flags.subarray(starts[i], end).reduce((sum, it) => sum + it, 0));
	const depths = new Int32Array(callLocation.length);
	for (let i = 0; i < depths.length; i++)
		depths[i] = sizes[callLocation[i]] + (callDistance[i] ? depths[i - callDistance[i]] : 0);
	return depths;
}

/**
 * For each call, the innermost on the way to it that keeps a function which is no marker; or NONE.
 * @type {(profile: Profile, kept: Uint8Array) => Int32Array}
 */
function lastFunctionCalls(profile, kept) {
	const {callDistance, callLocation, placeRole} = profile.columns, starts = locationStarts(profile);
	const keepsFunction = starts.subarray(1).map((end, i) =>
		Number(placeRole[starts[i]] !== ROLE_MARKER && kept.subarray(starts[i], end).includes(1)));
	const calls = new Int32Array(callLocation.length);
	for (let i = 0; i < calls.length; i++)
		calls[i] = keepsFunction[callLocation[i]] ? i : callDistance[i] ? calls[i - callDistance[i]] : NONE;
	return calls;
}

/** Stack `i` runs from starts[i] up to ends[i]. If it waits, a function that stands for the wait follows. */
export class Stacks {
	/**
	 * @param {Profile} profile
	 * @param {import('./view.js').View} view
	 */
	constructor(profile, view) {
		const {stackCount, columns: {stackCall}} = profile, [unhidden, kept] = judgePlaces(profile, view);
		const keptDepths = callDepths(profile, kept), lastCalls = lastFunctionCalls(profile, kept);
		const wholeDepths = kept.every((flag, i) => flag === unhidden[i]) ? keptDepths : callDepths(profile, unhidden);
		const leaves = new Int32Array(stackCount), isWhole = new Uint8Array(stackCount);
		this.starts = new Int32Array(stackCount + 1);
		this.ends = new Int32Array(stackCount);
		for (let i = 0; i < stackCount; i++) {
			const leaf = stackCall[i] - 1;
			// A stack that would be left without a function stays whole, so that its cost has a name.
			isWhole[i] = Number(leaf === NONE || lastCalls[leaf] === NONE);
			leaves[i] = view.own && !isWhole[i] ? lastCalls[leaf] : leaf;
			const depth = leaf === NONE ? 0 : (isWhole[i] ? wholeDepths : keptDepths)[leaves[i]];
			this.ends[i] = this.starts[i] + (depth || 1);
			this.starts[i + 1] = this.ends[i] + Number(profile.contextOf(i).wait !== NONE);
		}
		this.functions = new Int32Array(this.starts[stackCount]).fill(UNKNOWN_FUNCTION);
		/** The place of each function, which has its file and line; or NONE. */
		this.places = new Int32Array(this.functions.length).fill(NONE);
		this.fill(profile, leaves, stack => isWhole[stack] ? unhidden : kept);
	}

	/** @type {(profile: Profile, leaves: Int32Array, flagsOf: (stack: number) => Uint8Array) => void} */
	fill(profile, leaves, flagsOf) {
		const {callDistance, callLocation, placeFunction} = profile.columns;
		const {functions, places, starts, ends} = this, firstPlaces = locationStarts(profile);
		for (let stack = 0; stack < ends.length; stack++) {
			const isShown = flagsOf(stack);
			let next = ends[stack];
			if (next < starts[stack + 1])
				functions[next] = profile.contextOf(stack).wait;
			for (let call = leaves[stack]; call >= 0; call -= callDistance[call] || call + 1) {
				const location = callLocation[call];
				for (let place = firstPlaces[location + 1] - 1; place >= firstPlaces[location]; place--) {
					if (isShown[place]) {
						functions[--next] = placeFunction[place];
						places[next] = place;
					}
				}
			}
		}
	}

	/** @type {(profile: Profile, callee: number) => Uint8Array} */
	holding(profile, callee) {
		const flags = new Uint8Array(profile.functions.length);
		flags[callee] = 1;
		return stacksHolding(this, flags);
	}
}
