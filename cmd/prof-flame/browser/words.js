// Numbers and boxes in words. Numbers read as they do in base/quantity.c.

/** @typedef {[size: number, name: string][]} Multiples */

/** @type {Map<string, Multiples>} */
const MULTIPLES = new Map([
	['nanoseconds', [[1, 'ns'], [1e3, 'us'], [1e6, 'ms'], [1e9, 's']]],
	['bytes', [[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB'], [2 ** 40, 'TiB']]],
]);

/** @type {(value: number, multiples: Multiples) => string} */
function spellScaled(value, multiples) {
	const [size, name] = multiples.find(([size]) => value / size < 999.5) ?? multiples[multiples.length - 1];
	const scaled = value / size, digits = size === 1 || scaled >= 99.95 ? 0 : scaled < 9.995 ? 2 : 1;
	return `${digits ? scaled.toFixed(digits) : Math.round(scaled).toLocaleString('en-US')} ${name}`;
}

/** @type {(weight: number, unit: string) => string} */
function spellWeight(weight, unit) {
	const multiples = MULTIPLES.get(unit);
	if (multiples)
		return spellScaled(weight, multiples);
	if (weight >= 1e7)
		return `${spellScaled(weight, [[1e6, 'M'], [1e9, 'G'], [1e12, 'T']])} ${unit}`;
	return spellScaled(weight, [[1, weight === 1 && unit === 'samples' ? 'sample' : unit]]);
}

/** @type {(part: number, whole: number) => string} */
function spellShare(part, whole) {
	const percent = whole ? 100 * part / whole : 0;
	return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

/** @type {(before: number, after: number) => string} */
function spellChange(before, after) {
	if (!before || !after)
		return after ? 'new' : 'gone';
	return `${after < before ? '−' : '+'}${(100 * Math.abs(after / before - 1)).toFixed(1)}%`;
}

/** Characters from U+3000 on take two columns. @type {(name: string, columns: number) => string} */
function fitted(name, columns) {
	let kept = '', used = 0;
	for (const character of name) {
		used += character >= '\u3000' ? 2 : 1;
		if (used > columns)
			return `${kept}…`;
		if (used < columns)
			kept += character;
	}
	return name;
}

/** The lines of a tooltip, below the name. @type {(graph: Graph, box: Box, focus: Box) => string[]} */
function describeBox(graph, box, focus) {
	const {unit, weighted, reverse, diff, baseScale} = graph.settings;
	const {count, weight, blocked, base} = graph.measure(box), all = graph.measure(graph.root);
	const {kind, module} = graph.caption(box), self = graph.selfWeight(box);
	/** @type {(part: number, whole: number) => string} */
	const amount = (part, whole) => `${spellWeight(part, unit)}, ${spellShare(part, whole)}`;
	const samples = weighted ? `${spellWeight(count, 'samples')}, ` : '';
	const origin = box.crowd ? 'Click to spread them out' :
		[kind === 'marker' || box.row === 0 ? '' : kind.replace('jit', 'JIT'), module].filter(Boolean).join(' · ');
	const zoomed = focus.row > 0 && box.row > focus.row;
	return (diff ? [
		`Before: ${amount(base, all.base)}`,
		`After: ${amount(weight, all.weight)}`,
		`Change: ${spellChange(base * baseScale, weight)}`,
		origin,
	] : [
		`${samples}${amount(weight, all.weight)} of all`,
		zoomed ? `${spellShare(weight, graph.measure(focus).weight)} of this view` : '',
		self && !reverse && !box.crowd ? `Self: ${amount(self, all.weight)}` : '',
		blocked && kind !== 'blocked' ? `Blocked for ${spellShare(blocked, weight)} of its time` : '',
		origin,
	]).filter(Boolean);
}

/** @type {(graph: Graph, search: Search, focus: Box) => string} */
function describeSearch(graph, search, focus) {
	if (search.captions.size === 0)
		return 'No match';
	const {unit, diff} = graph.settings, found = search.measure(graph.root), all = graph.measure(graph.root);
	const after = `${spellShare(found.weight, all.weight)} (${spellWeight(found.weight, unit)})`;
	if (diff)
		return `Matched ${spellShare(found.base, all.base)} (${spellWeight(found.base, unit)}) → ${after}`;
	const inView = spellShare(search.measure(focus).weight, graph.measure(focus).weight);
	return `Matched ${after}${focus.row ? `, ${inView} of this view` : ''}`;
}
