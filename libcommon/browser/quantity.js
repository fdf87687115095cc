// Numbers in words. They read as they do in base/quantity.c.

/** @typedef {[size: number, name: string][]} Multiples */

/** @type {Map<string, Multiples>} */
const MULTIPLES = new Map([
	['nanoseconds', [[1, 'ns'], [1e3, 'us'], [1e6, 'ms'], [1e9, 's']]],
	['bytes', [[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB'], [2 ** 40, 'TiB']]],
]);

const SINGULARS = new Map([
	['samples', 'sample'], ['cycles', 'cycle'], ['instructions', 'instruction'], ['faults', 'fault'],
	['switches', 'switch'], ['misses', 'miss'], ['events', 'event'],
]);

const WHOLE_NUMBERS = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});

/** @type {(value: number, multiples: Multiples) => string} */
function spellScaled(value, multiples) {
	const [size, name] = multiples.find(([step]) => value / step < 999.5) || multiples[multiples.length - 1];
	const scaled = value / size, digits = size === 1 || scaled >= 99.95 ? 0 : scaled < 9.995 ? 2 : 1;
	return `${digits ? scaled.toFixed(digits) : WHOLE_NUMBERS.format(scaled)} ${name}`;
}

/** @type {(weight: number, unit: string) => string} */
export function spellWeight(weight, unit) {
	const multiples = MULTIPLES.get(unit);
	if (multiples)
		return spellScaled(weight, multiples);
	if (weight >= 1e7)
		return `${spellScaled(weight, [[1e6, 'M'], [1e9, 'G'], [1e12, 'T']])} ${unit}`;
	return spellScaled(weight, [[1, (weight === 1 && SINGULARS.get(unit)) || unit]]);
}

/** @type {(part: number, whole: number) => string} */
export function spellShare(part, whole) {
	const percent = whole ? 100 * part / whole : 0;
	return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}
