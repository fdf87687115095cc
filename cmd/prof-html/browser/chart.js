// The boxes of the graph in time order: thread below thread, each drawn from one sample for every column of pixels.

import {NONE} from './profile.js';
import {BLOCKED, RUNNABLE, noCost} from './selection.js';
import {spellRange} from './view.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./selection.js').Cost} Cost
 * @typedef {import('./profile.js').Track} Track
 * @typedef {import('./tree.js').Box} Box
 * @typedef {{first: number, last: number, depth: number}} Run
 *     The samples of one box, and how many functions they share.
 */

const CHART_COLUMN = 2;

/** More threads than this are left out, the least busy first. */
export const MAX_LANES = 12;

class Lane {
	/**
	 * @param {Selection} selection
	 * @param {number} number of the track
	 */
	constructor(selection, number) {
		const {profile, range} = selection;
		this.selection = selection;
		this.number = number;
		this.track = profile.tracks[number];
		this.first = profile.findSample(this.track, range.from);
		this.end = profile.findSample(this.track, range.to);
		this.whole = {first: this.first, last: this.end - 1, depth: 0};
		this.cost = this.measure(this.whole).total;
	}

	/** @type {(sample: number) => number} */
	beginning(sample) {
		const {profile, range} = this.selection;
		return profile.beginning(this.track, sample, (range.to - range.from) / 400);
	}

	/**
	 * How many functions two stacks begin with alike.
	 * @type {(left: number, right: number) => number}
	 */
	sharedDepth(left, right) {
		const {functions, starts} = this.selection.stacks;
		const limit = Math.min(starts[left + 1] - starts[left], starts[right + 1] - starts[right]);
		let depth = left === right ? limit : 0;
		while (depth < limit && functions[starts[left] + depth] === functions[starts[right] + depth])
			depth++;
		return depth;
	}

	/** @type {(cost: Cost, sample: number) => void} */
	addSample(cost, sample) {
		const {states, profile: {columns: {sampleStack, sampleCount, sampleWeight}}} = this.selection;
		const weight = sampleWeight[sample], state = states[sampleStack[sample]];
		cost.count += sampleCount[sample];
		cost.weight += weight;
		cost.blocked += state === BLOCKED ? weight : 0;
		cost.runnable += state === RUNNABLE ? weight : 0;
	}

	/**
	 * Looks at every sample of the run, drawn or not.
	 * @type {(run: Run) => {total: Cost, self: number}}
	 */
	measure({first, last, depth}) {
		const {admitted, stacks: {starts, ends}, profile: {columns: {sampleStack, sampleWeight}}} = this.selection;
		const total = noCost();
		let self = 0;
		for (let sample = first; sample <= last; sample++) {
			const stack = sampleStack[sample];
			if (admitted[stack] && (!depth || this.sharedDepth(stack, sampleStack[first]) >= depth)) {
				this.addSample(total, sample);
				self += ends[stack] - starts[stack] === depth ? sampleWeight[sample] : 0;
			}
		}
		return {total, self};
	}

	/** @type {(run: Run, callee: number, parent: Box | null, x: number) => Box} */
	createBox(run, callee, parent, x) {
		const {times} = this.selection.profile, {name, tid} = this.track;
		const range = () => spellRange({from: this.beginning(run.first) + 1, to: times[run.last] + 1});
		return {
			identity: `${run.first}.${run.depth}`, parent, row: parent ? parent.row + 1 : 0, x, width: 0, callee,
			caption: tid < 0 ? name : `${name} ${tid}`, kind: parent ? '' : 'thread', look: noCost(),
			measure: () => this.measure(run),
			holdsAny: () => false,
			zoom: () => parent ? {range: range()} : {threads: String(this.number)},
		};
	}

	/**
	 * The sample that the time from `from` up to `to` is drawn from, or NONE.
	 * @type {(from: number, to: number) => number}
	 */
	pick(from, to) {
		const {profile, admitted} = this.selection, middle = (from + to) / 2;
		const next = Math.min(profile.findSample(this.track, middle), this.end);
		const sample = next < this.end && this.beginning(next) <= middle ? next :
			next > this.first && profile.times[next - 1] >= from ? next - 1 :
				next < this.end && profile.times[next] < to ? next : NONE;
		return sample !== NONE && admitted[profile.columns.sampleStack[sample]] ? sample : NONE;
	}

	/**
	 * Returns the row after its last.
	 * @type {(boxes: Box[], row: number, width: number) => number}
	 */
	layOut(boxes, row, width) {
		const {range, stacks: {functions, starts}, profile: {columns: {sampleStack}}} = this.selection;
		const head = {...this.createBox(this.whole, NONE, null, 0), row, width};
		const step = (range.to - range.from) * CHART_COLUMN / width;
		/**
		 * The boxes of the last column, root first.
		 * @type {{box: Box, run: Run}[]}
		 */
		const open = [];
		boxes.push(head);
		for (let x = 0, from = range.from; x < width; x += CHART_COLUMN, from += step) {
			const sample = this.pick(from, from + step), stack = sampleStack[sample];
			open.length = sample === NONE || !open.length ? 0 : this.sharedDepth(stack, sampleStack[open[0].run.last]);
			if (sample === NONE)
				continue;
			for (let depth = open.length; depth < starts[stack + 1] - starts[stack]; depth++) {
				const run = {first: sample, last: sample, depth: depth + 1};
				const box = this.createBox(run, functions[starts[stack] + depth], depth ? open[depth - 1].box : head,
					x);
				open.push({box, run});
				boxes.push(box);
				row = Math.max(row, box.row);
			}
			for (const {box, run} of open) {
				run.last = sample;
				box.width += CHART_COLUMN;
				this.addSample(box.look, sample);
			}
		}
		return row + 1;
	}
}

/** @type {(selection: Selection, width: number) => import('./tree.js').Layout} */
export function layOutChart(selection, width) {
	const busy = (/** @type {Lane} */ {cost}) => cost.weight - cost.blocked;
	const lanes = selection.tracks.map(number => new Lane(selection, number)).filter(({cost}) => cost.weight > 0);
	/** @type {Box[]} */
	const boxes = [];
	let row = 0;
	for (const lane of lanes.sort((left, right) => busy(right) - busy(left)).slice(0, MAX_LANES))
		row = lane.layOut(boxes, row, width) + 1;
	return {boxes, zoomed: null};
}
