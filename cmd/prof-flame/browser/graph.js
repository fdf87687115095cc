// The stacks as data.c has written them, in the form that the tree and the search take.

import {changePaint} from '../../../libcommon/browser/change.js';
import {isMostlyBlocked, noCost} from '../../../libcommon/browser/cost.js';
import {NONE} from '../../../libcommon/browser/tree.js';

/**
 * @typedef {{unit: string, counted: boolean, reverse: boolean, diff: boolean, baseScale: number}} Settings
 * @typedef {{name: string, short: string, kind: string, shade: number, module: string, file: string,
 *     inBoth: boolean}} Caption
 * @typedef {import('../../../libcommon/browser/tree.js').Box} Box
 */

/** The fields of a stack in the file. Then come the captions that the stack before lacks. */
const COUNT = 0, WEIGHT = 1, BLOCKED = 2, BASE = 3, SHARED = 4, OWN_CAPTIONS = 5;

/** @type {(stacks: number[][]) => import('../../../libcommon/browser/tree.js').StackList} */
function unfoldStacks(stacks) {
	const starts = new Int32Array(stacks.length + 1);
	stacks.forEach((stack, i) => starts[i + 1] = starts[i] + stack[SHARED] + stack.length - OWN_CAPTIONS);
	const functions = new Int32Array(starts[stacks.length]);
	stacks.forEach((stack, i) => {
		functions.copyWithin(starts[i], starts[i - 1], starts[i - 1] + stack[SHARED]);
		for (let field = OWN_CAPTIONS, at = starts[i] + stack[SHARED]; field < stack.length; field++)
			functions[at++] = stack[field];
	});
	return {functions, starts, ends: starts.subarray(1)};
}

export class Graph {
	/** @param {(name: string) => any[]} read gives a list of the file by its name */
	constructor(read) {
		/** @type {number[][]} */
		const stacks = read('stacks');
		/** @type {Settings} */
		this.settings = read('settings')[0];
		/** @type {Caption[]} */
		this.captions = read('captions').map(([name, kind, shade, module, file, inBoth]) =>
			({name, short: '', kind, shade, module, file, inBoth}));
		this.functionCount = this.captions.length;
		this.baseScale = this.settings.baseScale;
		this.stacks = unfoldStacks(stacks);
		this.members = new Int32Array(stacks.length).map((_, i) => i);
		this.columns = [COUNT, WEIGHT, BLOCKED, BASE].map(field =>
			new Float64Array(stacks.length).map((_, i) => stacks[i][field]));
		this.weights = this.columns[WEIGHT];
		this.total = this.measure(this.members);
	}

	/** @type {(members: Int32Array) => import('../../../libcommon/browser/cost.js').Cost} */
	measure(members) {
		const cost = noCost(), [counts, weights, blocked, bases] = this.columns;
		for (let i = 0; i < members.length; i++) {
			cost.count += counts[members[i]];
			cost.weight += weights[members[i]];
			cost.blocked += blocked[members[i]];
			cost.base += bases[members[i]];
		}
		return cost;
	}

	/** @type {(box: Box) => Caption} */
	caption({callee, caption, kind}) {
		return callee !== NONE ? this.captions[callee] :
			{name: caption, short: '', kind, shade: 0, module: '', file: '', inBoth: false};
	}

	/** @type {(box: Box) => string} */
	paint(box) {
		const {kind, inBoth} = this.caption(box), {look} = box;
		if (kind === 'crowd')
			return kind;
		if (this.settings.diff)
			return changePaint(look.base * this.baseScale, look.weight, inBoth);
		return isMostlyBlocked(look) && kind !== 'marker' && kind !== 'thread' ? 'blocked' : kind;
	}
}
