// The boxes of a flame graph at any width and zoom. A node finds its children only when they are to be drawn.
// prof-flame's layout.c places the boxes of the still picture by the same rules.

/**
 * @typedef {import('./cost.js').Cost} Cost
 * @typedef {import('./search.js').Search} Search
 *
 * @typedef {{functions: Int32Array, starts: Int32Array, ends: Int32Array}} StackList
 *     Stack `i` is the functions from starts[i] up to starts[i + 1]. Its own cost goes to the one before ends[i].
 *
 * @typedef {object} WeighedStacks
 * @property {StackList} stacks
 * @property {number} functionCount
 * @property {Int32Array} members the stacks that count
 * @property {Float64Array} weights by stack
 * @property {number} baseScale what the base's weights are multiplied by
 * @property {(members: Int32Array) => Cost} measure
 *
 * @typedef {object} Box What a graph draws, in any order of stacks.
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
 * @property {(search: Search) => boolean} hides whether it stands for something that was found, and is not drawn
 * @property {() => {zoom?: string, range?: string, threads?: string}} zoom the view in which it fills the width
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
 * @property {TreeNode[] | null} children
 * @property {Map<string, TreeNode> | null} crowds of those
 */

/** In place of an index. */
export const NONE = -1;

/** In pixels. A crowd is closed at this width, so that zooming to it magnifies. */
const WIDEST_CROWD = 60;

/** In pixels. A crowd of less than one is drawn only if it hides something that was found, and then so wide. */
const SLIVER_WIDTH = 2;

/**
 * The narrowest box grows with the number placed, which bounds that number whatever the input.
 * @type {(placed: number) => number}
 */
function narrowestWidth(placed) {
	return Math.min(1 + (placed / 2000) ** 2, 128);
}

export class Tree {
	/**
	 * @param {WeighedStacks} source
	 * @param {object} shape
	 * @param {boolean} [shape.upward] whether it grows from callees to callers
	 * @param {number} [shape.focus] the function to begin at, which every member must hold
	 * @param {boolean} [shape.broadestFirst] otherwise neighbours are in the order of their stacks
	 */
	constructor(source, {upward = false, focus = NONE, broadestFirst = false}) {
		const {stacks: {functions, starts, ends}, members} = source;
		this.source = source;
		this.direction = upward ? -1 : 1;
		this.broadestFirst = broadestFirst;
		/** Where each stack is entered: at one end, or at the call of the focus that is nearest to it. */
		this.origins = upward ? ends.map(end => end - 1) : starts.slice();
		for (const stack of focus === NONE ? [] : members)
			while (functions[this.origins[stack]] !== focus)
				this.origins[stack] += this.direction;
		this.sizes = new Int32Array(source.functionCount);
		this.root = this.createNode('', NONE, 0, members);
	}

	/** @type {(step: string, callee: number, depth: number, members: Int32Array) => TreeNode} */
	createNode(step, callee, depth, members) {
		const cost = this.source.measure(members), breadth = cost.weight + this.source.baseScale * cost.base;
		return {step, callee, depth, members, cost, breadth, children: null, crowds: null};
	}

	/**
	 * Groups the node's stacks by their next function, with a counting sort.
	 * @type {(node: TreeNode) => TreeNode[]}
	 */
	childrenOf(node) {
		if (node.children)
			return node.children;
		const {members, depth} = node, {origins, sizes, source: {stacks: {functions, starts}}} = this;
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
		});
		if (this.broadestFirst)
			node.children.sort((left, right) => right.breadth - left.breadth || left.callee - right.callee);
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

	/**
	 * Whether something that was found lies beyond the node.
	 * @type {(node: TreeNode, search: Search) => boolean}
	 */
	leadsTo({members, depth}, search) {
		const {origins, direction, source: {stacks: {functions, starts}}} = this;
		return members.some(stack => {
			const first = starts[stack], end = search.stacks[stack] ? starts[stack + 1] : first;
			for (let at = origins[stack] + direction * depth; at >= first && at < end; at += direction)
				if (search.functions[functions[at]])
					return true;
			return false;
		});
	}

	/** @type {(node: TreeNode, parent: Box | null, x: number, width: number) => Box} */
	createBox(node, parent, x, width) {
		const {callee, cost, members} = node, {stacks: {ends}, weights} = this.source;
		const isCrowd = parent && callee === NONE;
		/** @type {(stack: number) => boolean} */
		const endsHere = stack => this.direction > 0 && !isCrowd && this.origins[stack] + node.depth === ends[stack];
		/** @type {Box} */
		const box = {
			identity: node, parent, row: parent ? parent.row + 1 : 0, x, width, callee, look: cost,
			caption: isCrowd ? `${this.childrenOf(node).length} narrow` : 'all',
			kind: callee !== NONE ? '' : isCrowd ? 'crowd' : 'thread',
			measure: () => ({total: cost, self: members.filter(endsHere).reduce((sum, it) => sum + weights[it], 0)}),
			hides: search => this.leadsTo(node, search),
			zoom: () => ({zoom: pathTo(box)}),
		};
		return box;
	}

	/** @type {(boxes: Box[], parent: Box, scale: number, narrowest: number, search: Search | null) => void} */
	placeChildren(boxes, parent, scale, narrowest, search) {
		const node = /** @type {TreeNode} */ (parent.identity), children = this.childrenOf(node);
		/** @type {(index: number) => boolean} */
		const isNarrow = index => index < children.length && scale * children[index].breadth < narrowest;
		for (let first = 0, end = 1, x = parent.x; first < children.length; first = end++) {
			let width = scale * children[first].breadth;
			while (isNarrow(first) && isNarrow(end) && width < WIDEST_CROWD)
				width += scale * children[end++].breadth;
			const crowd = isNarrow(first) && (width >= 1 || search) ? this.crowdOf(node, first, end) : null;
			const child = isNarrow(first) ? crowd : children[first];
			if (child && width >= 1)
				boxes.push(this.createBox(child, parent, x, width));
			else if (child && search && this.leadsTo(child, search))
				boxes.push(this.createBox(child, parent, x, SLIVER_WIDTH));
			x += width;
		}
	}

	/** @type {(path: string, width: number, search: Search | null) => Layout} */
	layOut(path, width, search) {
		/** @type {Box[]} */
		const boxes = [];
		if (!this.root.breadth)
			return {boxes, zoomed: null};
		const nodes = this.follow(path), scale = width / nodes[nodes.length - 1].breadth;
		for (const node of nodes)
			boxes.push(this.createBox(node, boxes[boxes.length - 1] || null, 0, width));
		const zoomed = boxes[boxes.length - 1];
		for (let next = boxes.length - 1; next < boxes.length;) {
			for (const placed = boxes.length; next < placed; next++)
				if (boxes[next] === zoomed || boxes[next].kind !== 'crowd')
					this.placeChildren(boxes, boxes[next], scale, narrowestWidth(placed), search);
		}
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
