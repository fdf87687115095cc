// Doing work again only when what it depends on has changed.

/** Gives a function that says whether its arguments differ from those of its last call. */
export function changeDetector() {
	/** @type {unknown[]} */
	let last = [];
	return (/** @type {unknown[]} */ ...inputs) => {
		const changed = inputs.some((input, i) => i >= last.length || input !== last[i]);
		last = inputs;
		return changed;
	};
}

/** Gives a function that computes its value anew only when `inputs` have changed. */
export function cached() {
	const hasChanged = changeDetector();
	/** @type {any} */
	let value;
	/** @type {<Value>(inputs: unknown[], compute: () => Value) => Value} */
	const get = (inputs, compute) => hasChanged(...inputs) ? value = compute() : value;
	return get;
}
