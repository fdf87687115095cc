// The samples that the view keeps, added up by stack. They are those that prof-filter would keep.

import {NONE} from './profile.js';
import {parseRange, parseTracks, valuesOf} from './view.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./profile.js').Context} Context
 * @typedef {{count: number, weight: number, base: number, blocked: number, runnable: number}} Cost
 *     `base` is the weight in the profile that is compared with. The last two are parts of `weight`.
 */

/** @type {() => Cost} */
export function noCost() {
	return {count: 0, weight: 0, base: 0, blocked: 0, runnable: 0};
}

/** A thread's state as a number. Zero is running, or unknown. */
export const RUNNABLE = 1, BLOCKED = 2;

/** In nanoseconds. A longer wait is cut at the ends of a range. */
const LONGEST_WHOLE_WAIT = 10e6;

/**
 * How much of a wait, which ends at `time`, lies before `limit`.
 * @type {(time: number, weight: number, limit: number) => number}
 */
function weightBefore(time, weight, limit) {
	return weight - Math.min(Math.max(1000 * (time - limit), 0), weight);
}

export class Selection {
	/**
	 * @param {Profile} profile
	 * @param {import('./stacks.js').Stacks} stacks
	 * @param {import('./view.js').View} view
	 */
	constructor(profile, stacks, view) {
		const {stackCount, settings} = profile;
		this.profile = profile;
		this.stacks = stacks;
		this.range = parseRange(view.range, {from: settings.start, to: settings.end});
		this.tracks = parseTracks(view.threads, profile.tracks.length);
		this.focus = profile.findFunction(view.focus);
		this.wantedStates = valuesOf(view.state);
		this.wantedLabels = valuesOf(view.label);
		/** For each stack, whether it passes all conditions but those of time and thread. */
		this.admitted = this.focus === NONE ? new Uint8Array(stackCount).fill(1) : stacks.holding(profile, this.focus);
		this.counts = new Float64Array(stackCount);
		this.weights = new Float64Array(stackCount);
		this.states = new Uint8Array(stackCount);
		/** What each context weighs before states and labels are looked at. */
		this.contextWeights = new Float64Array(profile.contexts.length);
		/** For each context, whether its samples are waits. */
		this.waits = profile.contexts.map(({state}) => profile.weighsTime && ['runnable', 'blocked'].includes(state));
		this.hasWaits = this.waits.includes(true);
		/** @type {Map<number, number>} */
		this.trackWeights = new Map();
		for (const track of this.tracks)
			this.addSamples(profile.tracks[track], this.counts, this.weights);
		/** The stacks that are kept. */
		this.members = this.admit();
		this.total = this.measure(this.members);
		const {weight, base} = this.total;
		/** What the base's weights are multiplied by. */
		this.baseScale = settings.share && weight && base ? weight / base : 1;
	}

	/**
	 * Adds the part of a track that is in the range to sums by stack, if any are given.
	 * Returns the weight of its admitted stacks.
	 * @param {import('./profile.js').Track} track
	 * @param {Float64Array} [counts]
	 * @param {Float64Array} [weights]
	 */
	addSamples(track, counts, weights) {
		const {profile, admitted, waits, range} = this, {times, columns} = profile;
		const {sampleStack, sampleCount, sampleWeight, stackContext} = columns;
		const from = range.from > profile.settings.start ? range.from : -Infinity;
		const end = this.hasWaits ? track.end : profile.findSample(track, range.to);
		let sum = 0;
		for (let i = profile.findSample(track, from); i < end; i++) {
			const stack = sampleStack[i];
			let count = sampleCount[i], weight = sampleWeight[i];
			if (weight > LONGEST_WHOLE_WAIT && waits[stackContext[stack]]) {
				const first = weightBefore(times[i], weight, from), last = weightBefore(times[i], weight, range.to);
				count = Math.floor(count * last / weight) - Math.floor(count * first / weight);
				weight = last - first;
			} else if (times[i] >= range.to) {
				continue;
			}
			sum += admitted[stack] * weight;
			if (counts && weights) {
				counts[stack] += count;
				weights[stack] += weight;
			}
		}
		return sum;
	}

	/**
	 * What a track has in the range, whether it is chosen or not.
	 * @param {number} track
	 */
	weighTrack(track) {
		const weight = this.trackWeights.get(track) ?? this.addSamples(this.profile.tracks[track]);
		this.trackWeights.set(track, weight);
		return weight;
	}

	/** @type {(context: Context) => boolean} */
	hasWantedState({state}) {
		return this.wantedStates.length === 0 || this.wantedStates.includes(state);
	}

	/**
	 * @param {Context} context
	 * @param {string} [ignoredKey]
	 */
	hasWantedLabels({labels}, ignoredKey) {
		const own = [...labels].map(([key, value]) => `${key}=${value}`);
		return this.wantedLabels.every(label =>
			own.includes(label) || (ignoredKey !== undefined && label.startsWith(`${ignoredKey}=`)));
	}

	/** @returns {Int32Array} */
	admit() {
		const {admitted, counts, weights, profile: {contexts, columns: {stackContext, stackBase}}} = this;
		const wanted = contexts.map(context => this.hasWantedState(context) && this.hasWantedLabels(context));
		const states = contexts.map(({state}) => state === 'blocked' ? BLOCKED : state === 'runnable' ? RUNNABLE : 0);
		const members = new Int32Array(admitted.length);
		let count = 0;
		for (let stack = 0; stack < admitted.length; stack++) {
			const context = stackContext[stack];
			this.states[stack] = states[context];
			this.contextWeights[context] += admitted[stack] * weights[stack];
			if (!wanted[context])
				admitted[stack] = 0;
			if (admitted[stack] && (counts[stack] || weights[stack] || stackBase[stack]))
				members[count++] = stack;
		}
		return members.subarray(0, count);
	}

	/** @type {(cost: Cost, stack: number) => void} */
	addStack(cost, stack) {
		const weight = this.weights[stack];
		cost.count += this.counts[stack];
		cost.weight += weight;
		cost.base += this.profile.columns.stackBase[stack];
		if (this.states[stack] === BLOCKED)
			cost.blocked += weight;
		else if (this.states[stack] === RUNNABLE)
			cost.runnable += weight;
	}

	/** @type {(stacks: Int32Array) => Cost} */
	measure(stacks) {
		const cost = noCost();
		for (let i = 0; i < stacks.length; i++)
			this.addStack(cost, stacks[i]);
		return cost;
	}

	/**
	 * By how much a cost has grown since the base.
	 * @type {(cost: {weight: number, base: number}) => number}
	 */
	growth({weight, base}) {
		return weight - this.baseScale * base;
	}
}
