// Everything that the reader has chosen, and its spelling in the page's address.

/** Each choice is text. Several values of one choice are lines, which no name can hold. */
export const FIRST_VIEW = {
	/** "", "bottom-up" or "time" */
	graph: '',
	/** The path from the graph's root to the box that fills its width. */
	zoom: '',
	/** The samples that count, as "FROM..TO" in seconds. */
	range: '',
	/** What the timeline shows, likewise. */
	span: '',
	/** The numbers of tracks, as "0,3-5". */
	threads: '',
	state: '',
	/** KEY=VALUE */
	label: '',
	focus: '',
	hide: '',
	select: '',
	search: '',
	/** A column of the table, after a minus sign if its order is reversed. */
	sort: '',
	/** "", "light" or "dark" */
	theme: '',
};

/** @typedef {typeof FIRST_VIEW} View */
/** @typedef {{from: number, to: number}} TimeRange in microseconds; `to` is outside it */

/** @type {(choice: string) => string[]} */
export function valuesOf(choice) {
	return choice ? choice.split('\n') : [];
}

/**
 * The choice with `value` added, or taken out if it was there.
 * @type {(choice: string, value: string) => string}
 */
export function toggled(choice, value) {
	const values = valuesOf(choice);
	return (values.includes(value) ? values.filter(other => other !== value) : [...values, value]).join('\n');
}

/** @type {(fragment: string) => View} */
export function parseView(fragment) {
	const parameters = new URLSearchParams(fragment.slice(1));
	return /** @type {View} */ (Object.fromEntries(
		Object.keys(FIRST_VIEW).map(key => [key, parameters.getAll(key).join('\n')])));
}

/** @type {(view: View) => string} */
export function spellView(view) {
	const pairs = Object.entries(view).flatMap(([key, choice]) => valuesOf(choice).map(value => [key, value]));
	return `#${new URLSearchParams(pairs)}`;
}

/**
 * An end that is missing, or makes no sense, is that of `whole`.
 * @type {(text: string, whole: TimeRange) => TimeRange}
 */
export function parseRange(text, whole) {
	const [from, to] = text.split('..').map(seconds => Math.round(parseFloat(seconds) * 1e6));
	const range = {from: isFinite(from) ? from : whole.from, to: isFinite(to) ? to : whole.to};
	return range.from < range.to ? range : whole;
}

/** @type {(range: TimeRange) => string} */
export function spellRange({from, to}) {
	return `${Math.round(from) / 1e6}..${Math.round(to) / 1e6}`;
}

/**
 * All of `count` tracks if the text names none.
 * @type {(text: string, count: number) => number[]}
 */
export function parseTracks(text, count) {
	const all = Array.from({length: count}, (_, track) => track);
	const named = (text.match(/\d+(-\d+)?/g) || []).flatMap(run => {
		const ends = run.split('-').map(Number);
		return all.slice(ends[0], ends[ends.length - 1] + 1);
	});
	return named.length ? [...new Set(named)] : all;
}

/** @type {(tracks: Set<number>) => string} */
export function spellTracks(tracks) {
	return [...tracks].filter(track => !tracks.has(track - 1)).sort((left, right) => left - right).map(first => {
		let last = first;
		while (tracks.has(last + 1))
			last++;
		return last > first ? `${first}-${last}` : first;
	}).join();
}
