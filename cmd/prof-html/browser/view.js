// Everything that the reader has chosen, and its spelling in the page's address.

import {valuesOf} from '../../../libcommon/browser/address.js';

/** Each choice is text. */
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
	/** A track whose row the timeline scrolls to. */
	row: '',
	/** Text that the rows of the timeline must hold. */
	process: '',
	/** Their order: "", "start", "name" or "pid" */
	rank: '',
	state: '',
	/** KEY=VALUE */
	label: '',
	focus: '',
	hide: '',
	/** Anything, to keep only the program's own functions. */
	own: '',
	/** The paths of modules and scripts that are hidden. */
	without: '',
	select: '',
	search: '',
	/** A column of the table, after a minus sign if its order is reversed. */
	sort: '',
	/** "", "light" or "dark" */
	theme: '',
};

/** @typedef {typeof FIRST_VIEW} View */
/** @typedef {{from: number, to: number}} TimeRange in microseconds; `to` is outside it */

/**
 * The choice with `value` added, or taken out if it was there.
 * @type {(choice: string, value: string) => string}
 */
export function toggled(choice, value) {
	const values = valuesOf(choice);
	return (values.includes(value) ? values.filter(other => other !== value) : [...values, value]).join('\n');
}

/** In microseconds. */
const TIME_UNITS = new Map([['ns', 1e-3], ['us', 1], ['µs', 1], ['ms', 1e3], ['s', 1e6], ['m', 60e6], ['h', 3600e6],
	['d', 86400e6]]);

/**
 * Microseconds from a duration as the commands take it, such as "1.5", "500ms" or "1m30s"; or NaN.
 * A comma is a decimal point, unless it might as well be grouping thousands.
 * @type {(text: string) => number}
 */
export function parseTime(text) {
	const plain = text.replace(/(?<=[a-z])\s+|\s+(?=[a-zµ])/g, '').trim().replace(/,(?!\d{3}(?!\d))|(?<=^0),/g, '.');
	const parts = [...plain.matchAll(/(\d+\.?\d*|\.\d+)([a-zµ]*)/gy)];
	if (parts.length === 0 || parts.map(([part]) => part).join('') !== plain)
		return NaN;
	return Math.round(parts.reduce((sum, [, number, unit]) =>
		sum + Number(number) * (TIME_UNITS.get(unit || (parts.length === 1 ? 's' : '')) ?? NaN), 0));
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

/**
 * Moves the range's middle by `shift` times its length, and multiplies that by `factor`, within `whole`.
 * @type {(range: TimeRange, shift: number, factor: number, whole: TimeRange) => TimeRange}
 */
export function movedRange({from, to}, shift, factor, whole) {
	const length = Math.max(2, factor * (to - from)), middle = (from + to) / 2 + shift * (to - from);
	const start = Math.max(whole.from, Math.min(middle - length / 2, whole.to - length));
	return {from: start, to: start + length};
}

/**
 * The choice of a range, which is none if it leaves nothing out.
 * @type {(range: TimeRange, whole: TimeRange) => string}
 */
export function spellRange({from, to}, whole) {
	return from <= whole.from && to >= whole.to ? '' : `${Math.round(from) / 1e6}..${Math.round(to) / 1e6}`;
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
