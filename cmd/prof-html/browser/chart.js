// The boxes of the graph in time order: thread below thread, each drawn from one sample for every column of pixels.

import {noCost} from '../../../libcommon/browser/cost.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {BLOCKED, RUNNABLE} from './selection.js';
import {movedRange, spellRange} from './view.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('../../../libcommon/browser/cost.js').Cost} Cost
 * @typedef {import('./profile.js').Track} Track
 * @typedef {import('../../../libcommon/browser/tree.js').Box} Box
 * @typedef {{first: number, last: number, depth: number}} Run
 *     The samples of one box, and how many functions they share.
 */

/** In pixels. */
const CHART_COLUMN = 2;

/** More threads than this are left out, the least busy first. */
export const MAX_LANES = 12;

class Lane {
	/**
	 * @param {Selection} selection
	 * @param {number} number of the track
	 * @param {number} width
	 */
	constructor(selection, number, width) {
		const {profile, range} = selection;
		this.selection = selection;
		this.number = number;
		this.width = width;
		/** The time that a column stands for. */
		this.step = (range.to - range.from) * CHART_COLUMN / width;
		this.track = profile.tracks[number];
		const {name, tid, process: {command}} = this.track;
		this.caption = [tid < 0 ? name : `${name} ${tid}`, command].filter(Boolean).join(' · ');
		const {first, end} = selection.candidates(this.track);
		this.first = first;
		this.end = end;
		while (this.end > first && !selection.weightOf(this.end - 1) && !selection.countOf(this.end - 1))
			this.end--;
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
		const {selection} = this, weight = selection.weightOf(sample);
		const state = selection.states[selection.profile.columns.sampleStack[sample]];
		cost.count += selection.countOf(sample);
		cost.weight += weight;
		cost.blocked += state === BLOCKED ? weight : 0;
		cost.runnable += state === RUNNABLE ? weight : 0;
	}

	/**
	 * Whether a sample is kept, and has the calls of the run.
	 * @type {(run: Run, sample: number) => boolean}
	 */
	belongs({first, depth}, sample) {
		const {admitted, profile: {columns: {sampleStack}}} = this.selection, stack = sampleStack[sample];
		return admitted[stack] > 0 && (!depth || this.sharedDepth(stack, sampleStack[first]) >= depth);
	}

	/**
	 * Takes in the samples at both ends that belong to the run, but were not drawn.
	 * @type {(run: Run) => Run}
	 */
	completed(run) {
		/** @param {number} sample */
		const followsOn = sample => this.beginning(sample) - this.selection.profile.times[sample - 1] < this.step / 2;
		let {first, last} = run;
		while (first > this.first && followsOn(first) && this.belongs(run, first - 1))
			first--;
		while (last + 1 < this.end && followsOn(last + 1) && this.belongs(run, last + 1))
			last++;
		return {first, last, depth: run.depth};
	}

	/**
	 * Looks at every sample of the run, drawn or not.
	 * @type {(run: Run) => {total: Cost, self: number}}
	 */
	measure(run) {
		const {selection} = this, {stacks: {starts, ends}, profile: {columns: {sampleStack}}} = selection;
		const total = noCost();
		let self = 0;
		for (let sample = run.first; sample <= run.last; sample++) {
			const stack = sampleStack[sample];
			if (this.belongs(run, sample)) {
				this.addSample(total, sample);
				self += ends[stack] - starts[stack] === run.depth ? selection.weightOf(sample) : 0;
			}
		}
		return {total, self};
	}

	/** @type {(run: Run) => string} */
	rangeOf({first, last}) {
		const {range, profile: {times, whole}} = this.selection;
		const from = Math.max(range.from, this.beginning(first) + 1), to = Math.min(range.to, times[last] + 1);
		return spellRange({from: Math.min(from, to - 1), to}, whole);
	}

	/** @type {(run: Run, callee: number, parent: Box | null, x: number) => Box} */
	createBox(run, callee, parent, x) {
		return {
			identity: `${run.first}.${run.depth}`, parent, row: parent ? parent.row + 1 : 0, x, width: 0, callee,
			caption: this.caption, kind: parent ? '' : 'thread', look: noCost(),
			measure: () => this.measure(this.completed(run)),
			hides: () => false,
			zoom: () => parent ? {range: this.rangeOf(this.completed(run))} : {threads: String(this.number)},
		};
	}

	/**
	 * The sample that the time from `from` up to `to` is drawn from, or NONE.
	 * @type {(from: number, to: number) => number}
	 */
	pick(from, to) {
		const {profile, admitted, range} = this.selection, middle = (from + to) / 2;
		// The range may leave only a sliver of the samples at its ends. They are drawn all the same.
		const next = from <= range.from && profile.times[this.first] < to ? this.first :
			to >= range.to ? this.end - 1 : Math.min(profile.findSample(this.track, middle), this.end);
		/** @param {number} sample */
		const overlaps = sample => sample >= this.first && sample < this.end && profile.times[sample] >= from &&
			this.beginning(sample) < to;
		const isEdge = from <= range.from || to >= range.to;
		const sample = overlaps(next) && (isEdge || this.beginning(next) <= middle) ? next :
			overlaps(next - 1) ? next - 1 : overlaps(next) ? next : NONE;
		return sample !== NONE && admitted[profile.columns.sampleStack[sample]] ? sample : NONE;
	}

	/**
	 * Returns the row after its last.
	 * @type {(boxes: Box[], row: number) => number}
	 */
	layOut(boxes, row) {
		const {range, stacks: {functions, starts}, profile: {columns: {sampleStack}}} = this.selection;
		const {width, step} = this, whole = {first: this.first, last: this.end - 1, depth: 0};
		const head = {...this.createBox(whole, NONE, null, 0), row, width};
		/**
		 * The boxes of the last column, root first.
		 * @type {{box: Box, run: Run}[]}
		 */
		const open = [];
		boxes.push(head);
		for (let x = 0, from = range.from; x < width; x += CHART_COLUMN, from += step) {
			const sample = this.pick(from, x + CHART_COLUMN < width ? from + step : range.to);
			const stack = sampleStack[sample];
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

/** @type {(selection: Selection, width: number) => import('../../../libcommon/browser/tree.js').Layout} */
export function layOutChart(selection, width) {
	/** @param {number} track */
	const busy = track => selection.loadOf(track).weight - selection.loadOf(track).blocked;
	const tracks = selection.tracks.filter(track => selection.loadOf(track).weight > 0);
	/** @type {Box[]} */
	const boxes = [];
	let row = 0;
	for (const track of tracks.sort((left, right) => busy(right) - busy(left)).slice(0, MAX_LANES))
		row = new Lane(selection, track, width).layOut(boxes, row) + 1;
	return {boxes, zoomed: null};
}

/**
 * The change of view that zooms out: to four times the range, and lastly to all threads.
 * @type {(selection: Selection) => Partial<import('./view.js').View>}
 */
export function widerChart({range, profile: {whole}}) {
	return spellRange(range, whole) ? {range: spellRange(movedRange(range, 0, 4, whole), whole)} : {threads: ''};
}
