// What some samples add up to.

/**
 * @typedef {{count: number, weight: number, base: number, blocked: number, runnable: number}} Cost
 *     `base` is the weight in the profile that is compared with. The last two are parts of `weight`.
 */

/** @type {() => Cost} */
export function noCost() {
	return {count: 0, weight: 0, base: 0, blocked: 0, runnable: 0};
}

/**
 * Whether a function has the colour of waiting, as in prof-flame's layout.c.
 * @type {(cost: Cost) => boolean}
 */
export function isMostlyBlocked({weight, blocked}) {
	return blocked >= 0.95 * weight;
}
