// Every stack as a run of functions in one array, root first, which is what all the views walk.

import {NONE, UNKNOWN_FUNCTION} from './profile.js';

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
 * How many functions lead to each call.
 * @type {(profile: Profile, isHidden: Uint8Array) => Int32Array}
 */
function callDepths(profile, isHidden) {
	const {placeFunction, callDistance, callLocation} = profile.columns, starts = locationStarts(profile);
	const sizes = starts.subarray(1).map((end, i) =>
		placeFunction.subarray(starts[i], end).filter(callee => !isHidden[callee]).length);
	const depths = new Int32Array(callLocation.length);
	for (let i = 0; i < depths.length; i++)
		depths[i] = sizes[callLocation[i]] + (callDistance[i] ? depths[i - callDistance[i]] : 0);
	return depths;
}

/** Stack `i` runs from starts[i] up to ends[i]. If it waits, a function that stands for the wait follows. */
export class Stacks {
	/**
	 * @param {Profile} profile
	 * @param {number[]} hidden functions to leave out
	 */
	constructor(profile, hidden) {
		const {stackCount, columns: {stackCall}} = profile, isHidden = new Uint8Array(profile.functions.length);
		for (const callee of hidden)
			isHidden[callee] = 1;
		const depths = callDepths(profile, isHidden);
		this.starts = new Int32Array(stackCount + 1);
		this.ends = new Int32Array(stackCount);
		for (let i = 0; i < stackCount; i++) {
			this.ends[i] = this.starts[i] + ((stackCall[i] && depths[stackCall[i] - 1]) || 1);
			this.starts[i + 1] = this.ends[i] + Number(profile.contextOf(i).wait !== NONE);
		}
		this.functions = new Int32Array(this.starts[stackCount]).fill(UNKNOWN_FUNCTION);
		/** The place of each function, which has its file and line; or NONE. */
		this.places = new Int32Array(this.functions.length).fill(NONE);
		this.fill(profile, isHidden);
	}

	/** @type {(profile: Profile, isHidden: Uint8Array) => void} */
	fill(profile, isHidden) {
		const {stackCall, callDistance, callLocation, placeFunction} = profile.columns;
		const {functions, places, starts, ends} = this, firstPlaces = locationStarts(profile);
		for (let stack = 0; stack < ends.length; stack++) {
			let next = ends[stack];
			if (next < starts[stack + 1])
				functions[next] = profile.contextOf(stack).wait;
			for (let call = stackCall[stack] - 1; call >= 0; call -= callDistance[call] || call + 1) {
				const location = callLocation[call];
				for (let place = firstPlaces[location + 1] - 1; place >= firstPlaces[location]; place--) {
					if (!isHidden[placeFunction[place]]) {
						functions[--next] = placeFunction[place];
						places[next] = place;
					}
				}
			}
		}
	}

	/**
	 * For each stack, whether it holds a function that is flagged.
	 * @type {(flags: Uint8Array) => Uint8Array}
	 */
	holdingAny(flags) {
		const {functions, starts, ends} = this, holding = new Uint8Array(ends.length);
		for (let stack = 0; stack < ends.length; stack++)
			for (let i = starts[stack], end = starts[stack + 1]; i < end && !holding[stack]; i++)
				holding[stack] = flags[functions[i]];
		return holding;
	}

	/** @type {(profile: Profile, callee: number) => Uint8Array} */
	holding(profile, callee) {
		const flags = new Uint8Array(profile.functions.length);
		flags[callee] = 1;
		return this.holdingAny(flags);
	}
}
