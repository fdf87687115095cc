// How a box differs between two profiles. The rules are those of prof-flame's layout.c.

/**
 * The name of a colour. A box that is in one profile only has moved if its function is in both.
 * @type {(before: number, after: number, inBoth: boolean) => string}
 */
export function changePaint(before, after, inBoth) {
	if (!before || !after)
		return inBoth ? 'moved' : after ? 'new' : 'gone';
	const factor = Math.max(after / before, before / after);
	const step = [1.05, 1.25, 2].filter(limit => factor >= limit).length;
	return step ? (after > before ? 'more' : 'less') + step : 'same';
}

/** @type {(before: number, after: number, inBoth: boolean) => string} */
export function spellChange(before, after, inBoth) {
	if (!before)
		return inBoth ? 'new here, but called from elsewhere before' : 'new';
	if (!after)
		return inBoth ? 'no longer here, but called from elsewhere' : 'gone';
	return `${after < before ? '−' : '+'}${(100 * Math.abs(after / before - 1)).toFixed(1)}%`;
}
