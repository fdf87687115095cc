// Finds functions by name, module or file, and the stacks and boxes that hold them.

/**
 * @typedef {{name: string, short: string, module: string, file: string}} Searchable
 * @typedef {import('./tree.js').StackList} StackList
 * @typedef {import('./tree.js').Box} Box
 */

/** Names are full of brackets, dots and stars. Only what none of them has makes a query an expression. */
const EXPRESSION = /^\^|\$$|\.[*+]|\\|^\/.+\/$/;

/**
 * Gives a test for texts that hold `part`. Case matters only if that has a capital.
 * @type {(part: string) => (text: string) => boolean}
 */
export function holding(part) {
	return part === part.toLowerCase() ? text => text.toLowerCase().includes(part) : text => text.includes(part);
}

/**
 * The ways to read a query, the most literal first.
 * @type {(query: string) => ((text: string) => boolean)[]}
 */
function readingsOf(query) {
	const alternatives = query.split('|');
	if (EXPRESSION.test(query)) {
		try {
			const pattern = new RegExp(query.replace(/^\/(.+)\/$/, '$1'), query === query.toLowerCase() ? 'i' : '');
			return [holding(query), text => text !== '' && pattern.test(text)];
		} catch {
			return [holding(query)]; // an expression that is still being typed
		}
	}
	if (alternatives.length === 1 || alternatives.includes(''))
		return [holding(query)];
	const tests = alternatives.map(holding);
	return [holding(query), text => tests.some(test => test(text))];
}

/**
 * A flag for each function. A word such as "parse" means the functions of that name, and not all of parse.c.
 * So modules and files count only if the query asks for them, looks like a path, or finds no name.
 * @type {(functions: Searchable[], query: string) => Uint8Array}
 */
function findFunctions(functions, query) {
	const [, field, text = query] = /^(module|file):(?!:)\s*(.+)/.exec(query) || [];
	const mayBePath = /[./]/.test(text) && !EXPRESSION.test(text);
	const tiers = /** @type {(keyof Searchable)[][]} */ (field ? [[field]] :
		mayBePath ? [['name', 'short', 'module', 'file']] : [['name', 'short'], ['module', 'file']]);
	for (const test of readingsOf(text)) {
		for (const keys of tiers) {
			const found = Uint8Array.from(functions, callee => Number(keys.some(key => test(callee[key]))));
			if (found.includes(1))
				return found;
		}
	}
	return new Uint8Array(functions.length);
}

/**
 * For each stack, whether it holds a function that is flagged.
 * @type {(stacks: StackList, flags: Uint8Array) => Uint8Array}
 */
export function stacksHolding({functions, starts}, flags) {
	const found = new Uint8Array(starts.length - 1);
	for (let stack = 0; stack < found.length; stack++)
		for (let i = starts[stack], end = starts[stack + 1]; i < end && !found[stack]; i++)
			found[stack] = flags[functions[i]];
	return found;
}

export class Search {
	/**
	 * @param {Searchable[]} functions
	 * @param {StackList} stacks
	 * @param {string} query
	 */
	constructor(functions, stacks, query) {
		/** A flag for each function. */
		this.functions = findFunctions(functions, query);
		/** A flag for each stack, drawn or not. */
		this.stacks = stacksHolding(stacks, this.functions);
	}

	/**
	 * Whether the box is a function that was found, or a crowd that hides one.
	 * @type {(box: Box) => boolean}
	 */
	marks(box) {
		return box.kind === 'crowd' ? box.hides(this) : this.functions[box.callee] > 0;
	}

	/**
	 * The box to bring into view: the widest match, or else the widest crowd that hides one.
	 * @type {(boxes: Box[]) => Box | undefined}
	 */
	bestOf(boxes) {
		const ranked = [...boxes].sort((left, right) => right.width - left.width);
		return ranked.find(box => !box.kind && this.marks(box)) || ranked.find(box => this.marks(box));
	}
}
