// The boxes of the top-down and bottom-up graphs. A node finds its children only when they are to be drawn.

import {NONE} from './profile.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./selection.js').Cost} Cost
 *
 * @typedef {object} Box What the graph draws, in any order of stacks.
 * @property {unknown} identity is equal for the same box in another layout
 * @property {Box | null} parent
 * @property {number} row
 * @property {number} x
 * @property {number} width
 * @property {number} callee or NONE
 * @property {string} caption if it is no function
 * @property {'thread' | 'crowd' | ''} kind likewise
 * @property {Cost} look is enough to choose a colour by
 * @property {() => {total: Cost, self: number}} measure
 * @property {(stacks: Uint8Array) => boolean} holdsAny of the stacks that are flagged
 * @property {() => Partial<import('./view.js').View>} zoom the view in which it fills the width
 *
 * @typedef {{boxes: Box[], zoomed: Box | null}} Layout
 *
 * @typedef {object} TreeNode
 * @property {string} step from its parent, in the address
 * @property {number} callee NONE for the root and for a crowd, which is neighbours too narrow to draw
 * @property {number} depth
 * @property {Int32Array} members its stacks
 * @property {Cost} cost
 * @property {number} breadth
 * @property {TreeNode[] | null} children the broadest first
 * @property {Map<string, TreeNode> | null} crowds of those
 */

/** In pixels. A crowd is closed at this width, so that zooming to it magnifies. */
const NARROWEST_BOX = 2, WIDEST_CROWD = 60;

export class Tree {
	/**
	 * @param {Selection} selection
	 * @param {boolean} upward whether it grows from callees to callers
	 */
	constructor(selection, upward) {
		const {stacks: {functions, starts, ends}, members, focus} = selection;
		this.selection = selection;
		this.direction = upward ? -1 : 1;
		/** Where each stack is entered: at one end, or at the call of the focus that is nearest to it. */
		this.origins = upward ? ends.map(end => end - 1) : starts.slice();
		for (const stack of focus === NONE ? [] : members)
			while (functions[this.origins[stack]] !== focus)
				this.origins[stack] += this.direction;
		this.sizes = new Int32Array(selection.profile.functions.length);
		this.root = this.createNode('', NONE, 0, members);
	}

	/** @type {(step: string, callee: number, depth: number, members: Int32Array) => TreeNode} */
	createNode(step, callee, depth, members) {
		const cost = this.selection.measure(members), breadth = cost.weight + this.selection.baseScale * cost.base;
		return {step, callee, depth, members, cost, breadth, children: null, crowds: null};
	}

	/**
	 * Groups the node's stacks by their next function, with a counting sort.
	 * @type {(node: TreeNode) => TreeNode[]}
	 */
	childrenOf(node) {
		if (node.children)
			return node.children;
		const {members, depth} = node, {origins, sizes, selection: {stacks: {functions, starts}}} = this;
		const next = new Int32Array(members.length), sorted = new Int32Array(members.length), callees = [];
		for (let i = 0; i < members.length; i++) {
			const stack = members[i], at = origins[stack] + this.direction * depth;
			next[i] = at >= starts[stack] && at < starts[stack + 1] ? functions[at] : NONE;
			if (next[i] !== NONE && sizes[next[i]]++ === 0)
				callees.push(next[i]);
		}
		let used = 0;
		for (const callee of callees)
			[sizes[callee], used] = [used, used + sizes[callee]];
		for (let i = 0; i < members.length; i++)
			if (next[i] !== NONE)
				sorted[sizes[next[i]]++] = members[i];
		used = 0;
		node.children = callees.map(callee => {
			const own = sorted.subarray(used, used = sizes[callee]);
			sizes[callee] = 0;
			return this.createNode(String(callee), callee, depth + 1, own);
		}).sort((left, right) => right.breadth - left.breadth || left.callee - right.callee);
		return node.children;
	}

	/** @type {(parent: TreeNode, first: number, end: number) => TreeNode} */
	crowdOf(parent, first, end) {
		const step = `${first}-${end}`, known = parent.crowds && parent.crowds.get(step);
		if (known)
			return known;
		const children = this.childrenOf(parent).slice(first, end);
		const members = new Int32Array(children.reduce((size, child) => size + child.members.length, 0));
		children.reduce((used, child) => (members.set(child.members, used), used + child.members.length), 0);
		const crowd = {...this.createNode(step, NONE, parent.depth, members), children};
		parent.crowds = (parent.crowds || new Map()).set(step, crowd);
		return crowd;
	}

	/**
	 * The nodes from the root along a path, as far as it leads.
	 * @type {(path: string) => TreeNode[]}
	 */
	follow(path) {
		const nodes = [this.root];
		for (const step of path ? path.split('.') : []) {
			const parent = nodes[nodes.length - 1], [first, end] = step.split('-').map(Number);
			const node = end ? this.crowdOf(parent, first, end) : this.childrenOf(parent).find(it => it.step === step);
			if (!node || !node.breadth)
				break;
			nodes.push(node);
		}
		return nodes;
	}

	/** @type {(node: TreeNode, parent: Box | null, x: number, width: number) => Box} */
	createBox(node, parent, x, width) {
		const {callee, cost, members} = node, {stacks: {ends}, weights} = this.selection;
		const isCrowd = parent && callee === NONE;
		/** @type {(stack: number) => boolean} */
		const endsHere = stack => this.direction > 0 && !isCrowd && this.origins[stack] + node.depth === ends[stack];
		/** @type {Box} */
		const box = {
			identity: node, parent, row: parent ? parent.row + 1 : 0, x, width, callee, look: cost,
			caption: isCrowd ? `${this.childrenOf(node).length} narrow` : 'all',
			kind: callee !== NONE ? '' : isCrowd ? 'crowd' : 'thread',
			measure: () => ({total: cost, self: members.filter(endsHere).reduce((sum, it) => sum + weights[it], 0)}),
			holdsAny: stacks => members.some(stack => stacks[stack]),
			zoom: () => ({zoom: pathTo(box)}),
		};
		return box;
	}

	/** @type {(boxes: Box[], parent: Box, scale: number) => void} */
	placeChildren(boxes, parent, scale) {
		const node = /** @type {TreeNode} */ (parent.identity), children = this.childrenOf(node);
		for (let first = 0, end = 1, x = parent.x; first < children.length; first = end++) {
			let width = scale * children[first].breadth;
			const isNarrow = width < NARROWEST_BOX;
			while (isNarrow && end < children.length && width < WIDEST_CROWD)
				width += scale * children[end++].breadth;
			if (width >= NARROWEST_BOX / 2)
				boxes.push(this.createBox(end > first + 1 ? this.crowdOf(node, first, end) : children[first], parent, x,
					width));
			x += width;
		}
	}

	/** @type {(path: string, width: number) => Layout} */
	layOut(path, width) {
		/** @type {Box[]} */
		const boxes = [];
		if (!this.root.breadth)
			return {boxes, zoomed: null};
		const nodes = this.follow(path), scale = width / nodes[nodes.length - 1].breadth;
		for (const node of nodes)
			boxes.push(this.createBox(node, boxes[boxes.length - 1] || null, 0, width));
		const zoomed = boxes[boxes.length - 1];
		for (let next = boxes.length - 1; next < boxes.length; next++)
			if (boxes[next] === zoomed || (boxes[next].kind !== 'crowd' && boxes[next].width >= NARROWEST_BOX))
				this.placeChildren(boxes, boxes[next], scale);
		return {boxes, zoomed};
	}
}

/** @type {(box: Box) => string} */
function pathTo(box) {
	const steps = [];
	for (; box.parent; box = box.parent)
		steps.push(/** @type {TreeNode} */ (box.identity).step);
	return steps.reverse().join('.');
}
