// The picture in one row of the timeline: how much ran and waited at each moment.

import {blankCanvas, element, palette} from './dom.js';
import {LIST_ROW_HEIGHT} from './list.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./profile.js').Track} Track
 * @typedef {import('./view.js').TimeRange} TimeRange
 */

/** In pixels. */
const BIN_WIDTH = 2, MARK_HEIGHT = 3;

/** In bins: how long a sample lasts if its weight is not a time. */
const INSTANT = 1e-3;

/** A bin has a weight for each state, by its number, and then that of the marked stacks. */
const STATE_PAINTS = ['running-bar', 'runnable-bar', 'blocked'], MARKED = 3, BIN_SIZE = 4;

/** The samples of tracks, added up in bins of time. It serves while the same stacks are admitted and marked. */
export class Activity {
	/**
	 * @param {Selection} selection
	 * @param {TimeRange} span
	 * @param {Uint8Array | null} marked
	 * @param {number} width
	 */
	constructor(selection, span, marked, width) {
		this.selection = selection;
		this.span = span;
		this.marked = marked;
		this.width = width;
		this.count = Math.max(1, Math.floor(width / BIN_WIDTH));
		/**
		 * The bins of each track that has more samples than that.
		 * @type {Map<Track, Float64Array>}
		 */
		this.known = new Map();
	}

	/**
	 * Spreads each sample over the time that it stands for. Times are counted in bins, and other weights as they are.
	 * @type {(track: Track, bins: Float64Array) => Float64Array}
	 */
	spread(track, bins) {
		const {selection: {profile, admitted, states}, span, marked, count} = this;
		const {times, weighsTime, columns: {sampleStack, sampleWeight}} = profile;
		const scale = count / (span.to - span.from);
		const end = Math.min(track.end, profile.findSample(track, span.to + track.longestWait) + 1);
		for (let sample = profile.findSample(track, span.from); sample < end; sample++) {
			const stack = sampleStack[sample], weight = sampleWeight[sample];
			if (!admitted[stack] || !weight)
				continue;
			const to = (times[sample] - span.from) * scale;
			const length = weighsTime ? (times[sample] - profile.beginning(track, sample, 0)) * scale : INSTANT;
			const density = weighsTime ? 1 : weight / INSTANT, mark = marked ? marked[stack] : 0;
			for (let bin = Math.max(0, Math.floor(to - length)); bin < to && bin < count; bin++) {
				const part = density * ((bin + 1 < to ? bin + 1 : to) - (bin > to - length ? bin : to - length));
				bins[bin * BIN_SIZE + states[stack]] += part;
				bins[bin * BIN_SIZE + MARKED] += mark * part;
			}
		}
		return bins;
	}

	/** @param {number[]} tracks */
	binsOf(tracks) {
		const bins = new Float64Array(this.count * BIN_SIZE);
		for (const track of tracks.map(number => this.selection.profile.tracks[number])) {
			if (track.end - track.first < bins.length) {
				this.spread(track, bins);
				continue;
			}
			const own = this.known.get(track) || this.spread(track, new Float64Array(bins.length));
			this.known.set(track, own);
			own.forEach((part, i) => bins[i] += part);
		}
		return bins;
	}
}

/**
 * A thread that is busy throughout fills the height. Several threads, and units other than time, fill it at their peak.
 * A line below a process shows when it lived.
 * @type {(activity: Activity, row: import('./rows.js').TrackRow) => HTMLElement}
 */
export function drawActivity(activity, {tracks, kind, start, end}) {
	const {selection, count, width, span} = activity, bins = activity.binsOf(tracks);
	const canvas = element('canvas'), pen = blankCanvas(canvas, width, LIST_ROW_HEIGHT), colour = palette();
	const floor = LIST_ROW_HEIGHT - MARK_HEIGHT - 1, height = floor - 2;
	const sums = Array.from({length: count}, (_, bin) =>
		STATE_PAINTS.reduce((sum, paint, state) => sum + bins[bin * BIN_SIZE + state], 0));
	const full = Math.max(Number(selection.profile.weighsTime), ...sums);
	if (kind === 'process') {
		const pixels = width / (span.to - span.from), left = Math.max(0, pixels * (start - span.from));
		pen.fillStyle = colour('rule');
		pen.fillRect(left, floor, Math.max(0, pixels * (Math.min(end, span.to) - span.from) - left), 2);
	}
	sums.forEach((sum, bin) => {
		const x = Math.round(bin * width / count), binWidth = Math.round((bin + 1) * width / count) - x;
		const scale = Math.max(height / full, 1 / sum);
		for (let state = 0, y = floor; sum && state < STATE_PAINTS.length; state++) {
			const part = scale * bins[bin * BIN_SIZE + state];
			pen.fillStyle = colour(STATE_PAINTS[state]);
			pen.fillRect(x, y -= part, binWidth, part);
		}
		if (bins[bin * BIN_SIZE + MARKED]) {
			pen.globalAlpha = 0.25 + 0.75 * bins[bin * BIN_SIZE + MARKED] / sum;
			pen.fillStyle = colour('match-bar');
			pen.fillRect(x, floor + 1, binWidth, MARK_HEIGHT);
			pen.globalAlpha = 1;
		}
	});
	return canvas;
}
