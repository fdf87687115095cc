// The samples that the view keeps, added up by stack. They are those that prof-filter would keep.

import {valuesOf} from '../../../libcommon/browser/address.js';
import {noCost} from '../../../libcommon/browser/cost.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {parseRange, parseTracks} from './view.js';

/**
 * @typedef {import('../../../libcommon/browser/cost.js').Cost} Cost
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./profile.js').Context} Context
 * @typedef {import('./profile.js').Track} Track
 * @typedef {{weight: number, blocked: number}} Load
 */

/** A thread's state as a number. Zero is running, or unknown. */
export const RUNNABLE = 1, BLOCKED = 2;

export class Selection {
	/**
	 * @param {Profile} profile
	 * @param {import('./stacks.js').Stacks} stacks
	 * @param {import('./view.js').View} view
	 */
	constructor(profile, stacks, view) {
		const {stackCount, settings, whole} = profile;
		this.profile = profile;
		this.stacks = stacks;
		this.functionCount = profile.functions.length;
		this.range = parseRange(settings.timed ? view.range : '', whole);
		/** Where samples are cut. One that began before the recording did is not. */
		this.from = this.range.from > whole.from ? this.range.from : -Infinity;
		this.tracks = parseTracks(view.threads, profile.tracks.length);
		this.focus = profile.findFunction(view.focus);
		this.wantedStates = valuesOf(view.state);
		this.wantedLabels = valuesOf(view.label);
		const focused = this.focus === NONE ? new Uint8Array(stackCount).fill(1) : stacks.holding(profile, this.focus);
		/** For each stack, whether it passes all conditions but those of time and thread. */
		this.admitted = focused.slice();
		this.states = new Uint8Array(stackCount);
		this.admit();
		this.counts = new Float64Array(stackCount);
		this.weights = new Float64Array(stackCount);
		/** @type {Map<number, Load>} */
		this.loads = new Map(this.tracks.map(track => [track, this.addSamples(profile.tracks[track], true)]));
		/** What each context weighs before states and labels are looked at. */
		this.contextWeights = new Float64Array(profile.contexts.length);
		/** The stacks that are kept. */
		this.members = this.listMembers(focused);
		this.total = this.measure(this.members);
		const {weight, base} = this.total;
		/** What the base's weights are multiplied by. */
		this.baseScale = settings.share && weight && base ? weight / base : 1;
	}

	/**
	 * The samples of a track that may have a part in the range. A wait is written when it has ended.
	 * @type {(track: Track) => {first: number, end: number}}
	 */
	candidates(track) {
		const {profile, from, range} = this;
		return {first: profile.findSample(track, from), end: profile.findSample(track, range.to + track.longestWait)};
	}

	/**
	 * How much of a long wait lies before `limit`.
	 * @type {(sample: number, limit: number) => number}
	 */
	weightBefore(sample, limit) {
		const {times, columns: {sampleWeight, sampleCut}} = this.profile;
		return Math.max(0, sampleWeight[sample] - Math.max(0, 1000 * (times[sample] - limit) + sampleCut[sample] - 1));
	}

	/**
	 * What one of the candidates weighs in the range.
	 * @type {(sample: number) => number}
	 */
	weightOf(sample) {
		const {times, columns: {sampleWeight, sampleCut}} = this.profile, {to} = this.range;
		if (sampleCut[sample])
			return this.weightBefore(sample, to) - this.weightBefore(sample, this.from);
		return times[sample] < to ? sampleWeight[sample] : 0;
	}

	/** @type {(sample: number) => number} */
	countOf(sample) {
		const {times, columns: {sampleCount, sampleWeight, sampleCut}} = this.profile, {to} = this.range;
		if (!sampleCut[sample])
			return times[sample] < to ? sampleCount[sample] : 0;
		const share = sampleCount[sample] * this.weightBefore(sample, to) / sampleWeight[sample];
		const before = sampleCount[sample] * this.weightBefore(sample, this.from) / sampleWeight[sample];
		return Math.floor(share) - Math.floor(before);
	}

	/**
	 * Weighs the admitted stacks of a track in the range, and if it is chosen adds all of them to the sums.
	 * @type {(track: Track, isChosen: boolean) => Load}
	 */
	addSamples(track, isChosen) {
		const {admitted, states, counts, weights, profile} = this, {first, end} = this.candidates(track);
		const {sampleStack, sampleCount, sampleWeight, sampleCut} = profile.columns;
		const after = profile.findSample(track, this.range.to);
		let sum = 0, blocked = 0;
		for (let sample = first; sample < end; sample++) {
			const stack = sampleStack[sample], isWhole = sample < after && !sampleCut[sample];
			const weight = isWhole ? sampleWeight[sample] : this.weightOf(sample);
			sum += admitted[stack] * weight;
			blocked += states[stack] === BLOCKED ? admitted[stack] * weight : 0;
			if (isChosen) {
				counts[stack] += isWhole ? sampleCount[sample] : this.countOf(sample);
				weights[stack] += weight;
			}
		}
		return {weight: sum, blocked};
	}

	/**
	 * What a track has in the range, whether it is chosen or not.
	 * @type {(track: number) => Load}
	 */
	loadOf(track) {
		const load = this.loads.get(track) || this.addSamples(this.profile.tracks[track], false);
		this.loads.set(track, load);
		return load;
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

	admit() {
		const {admitted, profile: {contexts, columns: {stackContext}}} = this;
		const wanted = contexts.map(context => Number(this.hasWantedState(context) && this.hasWantedLabels(context)));
		const states = contexts.map(({state}) => state === 'blocked' ? BLOCKED : state === 'runnable' ? RUNNABLE : 0);
		for (let stack = 0; stack < admitted.length; stack++) {
			this.states[stack] = states[stackContext[stack]];
			admitted[stack] &= wanted[stackContext[stack]];
		}
	}

	/** @type {(focused: Uint8Array) => Int32Array} */
	listMembers(focused) {
		const {admitted, counts, weights, profile: {columns: {stackContext, stackBase}}} = this;
		const members = new Int32Array(admitted.length);
		let count = 0;
		for (let stack = 0; stack < admitted.length; stack++) {
			this.contextWeights[stackContext[stack]] += focused[stack] * weights[stack];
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
