// The profile as data.c has written it. Nothing here changes while the page is used.

import {spellWeight} from '../../../libcommon/browser/quantity.js';

/**
 * Times are in microseconds, as prof-filter counts them.
 * @typedef {object} Settings
 * @property {string} unit
 * @property {boolean} weighted whether weights say more than counts do
 * @property {boolean} timed
 * @property {boolean} partial
 * @property {boolean} share whether a comparison is of shares, not amounts
 * @property {string} hint what to do about missing names, or nothing
 * @property {number} start
 * @property {number} end
 * @property {number} clock the local time of day at time 0, or 0 if unknown
 *
 * @typedef {{key: string, name: string, short: string, kind: string, module: string, shade: number}} Callee
 *     A function, a marker, or a thread's wait. `key` names it in the page's address.
 * @typedef {{flags: number, state: string, labels: Map<string, string>, wait: number}} Context
 *     What a stack has besides frames. `wait` is the function that stands for its wait, or NONE.
 * @typedef {{name: string, pid: number, command: string, failure: string}} Process
 * @typedef {{first: number, end: number, name: string, tid: number, process: Process}} Track
 *     One thread's samples, from `first` up to `end`.
 * @typedef {[callee: number, file: number, problem: string, lines: [number, string][]]} Excerpt
 * @typedef {{cells: string[], path: string, callee: number}} Finding
 * @typedef {{headline: string, notes: string[], rows: Finding[]}} Changes
 */

export const NONE = -1;

/** A sample that comes within this many times its own length of the last one follows on from it. */
const JITTER = 1.75;

/** The function that stands in for a stack without frames. */
export const UNKNOWN_FUNCTION = 0;

/** @type {(path: string) => string} */
export function baseName(path) {
	return path.slice(path.lastIndexOf('/') + 1);
}

/** @type {(data: any) => Callee[]} */
function readFunctions(data) {
	const keys = new Set();
	/** @type {[kind: string, module: number, name: string, short?: string][]} */
	const functions = data.functions;
	return functions.map(([kind, module, name, short = name], index) => {
		const path = data.modules[module];
		const key = [short, `${short}@${path}`].find(choice => !keys.has(choice)) || `${short}@${index}`;
		keys.add(key);
		return {key, name, short, kind, module: path, shade: module};
	});
}

/**
 * Adds a function for each kind of wait.
 * @type {(data: any, functions: Callee[]) => Context[]}
 */
function readContexts(data, functions) {
	const waits = new Map();
	/** @type {[flags: number, state: string, syscall: string, labels: [string, string][]][]} */
	const contexts = data.contexts;
	return contexts.map(([flags, state, syscall, labels]) => {
		const name = `[${state}${syscall && ` in ${syscall}`}]`;
		if ((state === 'blocked' || state === 'runnable') && !waits.has(name))
			waits.set(name, functions.push({key: '', name, short: name, kind: state, module: '', shade: 0}) - 1);
		return {flags, state, labels: new Map(labels), wait: waits.has(name) ? waits.get(name) : NONE};
	});
}

/** @type {(data: any) => Track[]} */
function readTracks(data) {
	/** @type {[size: number, tid: number, name: string, process: number][]} */
	const tracks = data.tracks;
	let end = 0;
	return tracks.map(([size, tid, name, process]) =>
		({first: end, end: end += size, tid, name: name || '[unknown]', process: data.processes[process]}));
}

export class Profile {
	/**
	 * @param {any} data
	 * @param {Record<string, import('./columns.js').Column>} columns
	 */
	constructor(data, columns) {
		/** @type {Settings} */
		this.settings = data.settings;
		this.columns = columns;
		this.functions = readFunctions(data);
		this.functionsByKey = new Map(this.functions.map(({key}, index) => [key, index]));
		this.contexts = readContexts(data, this.functions);
		this.tracks = readTracks(data);
		/** @type {string[]} */
		this.files = data.files;
		/** @type {Excerpt[] | null} */
		this.excerpts = data.excerpts;
		/** Flags the functions whose source is here, and is not the system's. */
		this.isOwnCode = new Uint8Array(this.functions.length);
		for (const [callee, file, , lines] of this.excerpts || [])
			this.isOwnCode[callee] |= Number(lines.length > 0 && !this.files[file].startsWith('/usr/'));
		/** @type {Changes | undefined} */
		this.changes = data.changes;
		this.weighsTime = this.settings.unit === 'nanoseconds';
		this.stackCount = columns.stackCall.length;
		this.times = new Float64Array(columns.sampleStep.length);
		this.weight = 0;
		const {sampleStep, sampleWeight} = columns;
		for (const {first, end} of this.tracks) {
			for (let i = first, time = this.settings.start; i < end; i++) {
				this.times[i] = time += sampleStep[i];
				this.weight += sampleWeight[i];
			}
		}
	}

	/** @type {(stack: number) => Context} */
	contextOf(stack) {
		return this.contexts[this.columns.stackContext[stack]];
	}

	/**
	 * The function that the address names, or NONE.
	 * @type {(key: string) => number}
	 */
	findFunction(key) {
		const index = this.functionsByKey.get(key);
		return index === undefined ? NONE : index;
	}

	/**
	 * The track's first sample that is not before `time`.
	 * @type {(track: Track, time: number) => number}
	 */
	findSample({first, end}, time) {
		while (first < end) {
			const middle = (first + end) >>> 1;
			if (this.times[middle] < time)
				first = middle + 1;
			else
				end = middle;
		}
		return first;
	}

	/**
	 * When the time began that a sample stands for. Jitter leaves no gap after the one before.
	 * @param {Track} track
	 * @param {number} sample
	 * @param {number} usualLength stands in where weights are not times
	 */
	beginning(track, sample, usualLength) {
		const {times} = this, length = this.weighsTime ? this.columns.sampleWeight[sample] / 1000 : usualLength;
		const follows = sample > track.first && times[sample] - times[sample - 1] < JITTER * length;
		return follows ? times[sample - 1] : times[sample] - length;
	}

	/** @type {(weight: number) => string} */
	spell(weight) {
		return spellWeight(weight, this.settings.unit);
	}

	/**
	 * With the count too, if that says more.
	 * @type {(cost: {count: number, weight: number}) => string}
	 */
	spellCost({count, weight}) {
		const counted = this.settings.weighted && count !== weight;
		return `${this.spell(weight)}${counted ? `, ${spellWeight(count, 'samples')}` : ''}`;
	}
}
