// The stacks, and the boxes that they make at any width and zoom. The rules are those of layout.c.

import {changePaint} from '../../../libcommon/browser/change.js';
import {matchNames} from '../../../libcommon/browser/names.js';

/**
 * @typedef {{unit: string, counted: boolean, reverse: boolean, diff: boolean, baseScale: number}} Settings
 * @typedef {{name: string, kind: string, shade: number, module: string, inBoth?: boolean}} Caption
 * @typedef {{count: number, weight: number, blocked: number, base: number}} Measures
 * @typedef {{first: number, end: number, row: number, crowd: boolean}} Box
 *     The towers from `first` up to `end`, as far as `row`.
 */

/** The fields of a tower in the file. Those captions follow that it does not share with the last. */
const COUNT = 0, WEIGHT = 1, BLOCKED = 2, BASE = 3, SHARED = 4, OWN_CAPTIONS = 5;

/** @type {(count: number, value: (index: number) => number) => Float64Array} */
function runningSums(count, value) {
	const sums = new Float64Array(count + 1);
	for (let i = 0; i < count; i++)
		sums[i + 1] = sums[i] + value(i);
	return sums;
}

export class Graph {
	/** @param {(name: string) => any[]} read gives a list of the file by its name */
	constructor(read) {
		/** @type {Settings} */
		this.settings = read('settings')[0];
		/** @type {Caption[]} */
		this.captions = read('captions').map(([name, kind, shade, module, inBoth]) =>
			({name, kind, shade, module, inBoth}));
		/** @type {number[][]} */
		const towers = this.towers = read('towers');
		this.shared = Uint32Array.from(towers, tower => tower[SHARED]);
		this.heights = Uint32Array.from(towers, tower => tower[SHARED] + tower.length - OWN_CAPTIONS);
		this.sums = [COUNT, WEIGHT, BLOCKED, BASE].map(field => runningSums(towers.length, i => towers[i][field]));
		/** @type {Box} */
		this.root = {first: 0, end: towers.length, row: 0, crowd: false};
	}

	/** @type {(box: {first: number, end: number}) => Measures} */
	measure({first, end}) {
		const [count, weight, blocked, base] = this.sums.map(sums => sums[end] - sums[first]);
		return {count, weight, blocked, base};
	}

	/** @type {(first: number, end: number) => number} */
	breadth(first, end) {
		const weights = this.sums[WEIGHT], bases = this.sums[BASE];
		return weights[end] - weights[first] + this.settings.baseScale * (bases[end] - bases[first]);
	}

	/** @type {(box: Box) => Caption} */
	caption({first, row, crowd}) {
		if (row === 0)
			return {name: 'all', kind: 'thread', shade: 0, module: ''};
		if (crowd)
			return {name: 'narrow frames', kind: 'marker', shade: 0, module: ''};
		return this.captions[this.towers[first][OWN_CAPTIONS + row - 1 - this.shared[first]]];
	}

	/**
	 * The weight of the stacks that end in the box.
	 * @type {(box: Box) => number}
	 */
	selfWeight({end, row}) {
		return this.heights[end - 1] === row ? this.towers[end - 1][WEIGHT] : 0;
	}

	/**
	 * The box of `row` that holds all of `box`.
	 * @type {(box: Box, row: number) => Box}
	 */
	widen({first, end}, row) {
		while (first > 0 && this.shared[first] >= row)
			first--;
		while (end < this.root.end && this.shared[end] >= row)
			end++;
		return {first, end, row, crowd: false};
	}

	/**
	 * The boxes that `box` stands on, the root first.
	 * @type {(box: Box) => Box[]}
	 */
	ancestors(box) {
		const ancestors = [];
		while (box.row > 0)
			ancestors.push(box = this.widen(box, box.row - 1));
		return ancestors.reverse();
	}

	/**
	 * Whether a box that came from outside is one of this graph's.
	 * @type {(box: Box) => boolean}
	 */
	has(box) {
		const {first, end, row} = box;
		if (!(first < end && end <= this.root.end && this.breadth(first, end) > 0))
			return false;
		const whole = this.widen(box, row), depth = box.crowd ? row - 1 : row;
		return depth >= 0 && whole.first === first && whole.end === end && this.heights[end - 1] >= row &&
			this.shared.subarray(first + 1, end).every(shared => shared >= depth);
	}

	/**
	 * Adds the boxes of `row` that lie within `parent`.
	 * @type {(boxes: Box[], parent: Box, row: number, scale: number, narrowest: number) => void}
	 */
	placeRow(boxes, parent, row, scale, narrowest) {
		let crowdFirst = parent.first, first = parent.first;
		const placeCrowd = () => {
			if (this.breadth(crowdFirst, first) * scale >= 1)
				boxes.push({first: crowdFirst, end: first, row, crowd: true});
		};
		while (first < parent.end && this.heights[first] >= row) {
			let end = first + 1;
			while (end < parent.end && this.shared[end] >= row)
				end++;
			if (this.breadth(first, end) * scale >= narrowest) {
				placeCrowd();
				boxes.push({first, end, row, crowd: false});
				crowdFirst = end;
			}
			first = end;
		}
		placeCrowd();
	}

	/**
	 * `focus` and all above it, row by row.
	 * @type {(focus: Box, scale: number) => Box[]}
	 */
	layOut(focus, scale) {
		/** @type {Box[]} */
		const boxes = [];
		this.placeRow(boxes, focus, focus.row, scale, 1);
		for (let next = 0; next < boxes.length;) {
			const placed = boxes.length, narrowest = Math.min(1 + (placed / 2000) ** 2, 128);
			for (; next < placed; next++)
				if (!boxes[next].crowd)
					this.placeRow(boxes, boxes[next], boxes[next].row + 1, scale, narrowest);
		}
		return boxes;
	}

	/** @type {(box: Box) => string} */
	paint(box) {
		if (box.crowd)
			return 'crowd';
		const {weight, blocked, base} = this.measure(box);
		const {kind, inBoth = false} = this.caption(box);
		if (this.settings.diff)
			return changePaint(base * this.settings.baseScale, weight, inBoth);
		return blocked === weight && kind !== 'marker' && kind !== 'thread' ? 'blocked' : kind;
	}
}

/** Looks at every stack, drawn or not, and counts it once however many of its frames match. */
export class Search {
	/**
	 * @param {Graph} graph
	 * @param {string} query
	 */
	constructor(graph, query) {
		const {towers, captions} = graph, matches = matchNames(captions.map(({name}) => name), query);
		this.query = query;
		this.captions = new Set(captions.filter((_, i) => matches[i]));
		/** The row of each tower's last match, or 0. */
		this.lastRows = new Uint32Array(towers.length);
		const rows = [0];
		towers.forEach((tower, i) => {
			while (rows[rows.length - 1] > tower[SHARED])
				rows.pop();
			for (let field = OWN_CAPTIONS; field < tower.length; field++)
				if (matches[tower[field]])
					rows.push(tower[SHARED] + field - OWN_CAPTIONS + 1);
			this.lastRows[i] = rows[rows.length - 1];
		});
		this.weights = runningSums(towers.length, i => this.lastRows[i] ? towers[i][WEIGHT] : 0);
		this.bases = runningSums(towers.length, i => this.lastRows[i] ? towers[i][BASE] : 0);
	}

	/** @type {(box: Box) => {weight: number, base: number}} */
	measure({first, end}) {
		return {weight: this.weights[end] - this.weights[first], base: this.bases[end] - this.bases[first]};
	}

	/**
	 * Whether anything in or above the box matches.
	 * @type {(box: Box) => boolean}
	 */
	reaches({first, end, row}) {
		return this.lastRows.subarray(first, end).some(last => last >= row);
	}
}
