// The profile as data.c has written it. Nothing here changes while the page is used.

import {spellWeight} from '../../../libcommon/browser/quantity.js';
import {NONE} from '../../../libcommon/browser/tree.js';

/**
 * Times are in microseconds, as prof-filter counts them.
 * @typedef {object} Settings
 * @property {string} unit
 * @property {boolean} weighted whether weights say more than counts do
 * @property {boolean} timed
 * @property {boolean} partial
 * @property {boolean} share whether a comparison is of shares, not amounts
 * @property {boolean} wall whether waits were recorded
 * @property {boolean} snapshot whether it is a heap at one moment
 * @property {string} backend what recorded it, or the format that it was imported from
 * @property {string} hint what to do about missing names, or nothing
 * @property {number} start
 * @property {number} end
 * @property {number} clock the local time of day at time 0, or 0 if unknown
 *
 * @typedef {{key: string, name: string, short: string, kind: string, module: string, file: string,
 *     shade: number}} Callee
 *     A function, a marker, or a thread's wait. `key` names it in the page's address.
 * @typedef {{flags: number, state: string, labels: Map<string, string>, wait: number}} Context
 *     What a stack has besides frames. `wait` is the function that stands for its wait, or NONE.
 * @typedef {{program: string, pid: number, start: number | null, end: number | null, command: string,
 *     failure: string}} Process
 * @typedef {{first: number, end: number, name: string, tid: number, isTask: boolean, process: Process,
 *     longestWait: number}} Track
 *     A thread's or a task's samples, from `first` up to `end`. Its longest wait is among those that a range cuts.
 * @typedef {[callee: number, file: number, problem: string, lines: [number, string][]]} Excerpt
 * @typedef {{cells: string[], path: string, callee: number}} Finding
 * @typedef {{headline: string, notes: string[], rows: Finding[]}} Changes
 */

/** A sample that comes within this many times its own length of the last one follows on from it. */
const JITTER = 1.75;

const IMPORTED_FORMATS = new Map([
	['folded', 'folded stacks'], ['perf script', 'the text of perf script'], ['pprof', 'a pprof file'],
	['perf.data', 'perf.data'],
]);

/** Values of enum place_role. */
export const ROLE_OWN = 1, ROLE_HIDDEN = 2, ROLE_MARKER = 3;

/** The function that stands in for a stack without frames. */
export const UNKNOWN_FUNCTION = 0;

/** @type {(path: string) => string} */
export function baseName(path) {
	return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * The path of a function's module, or for a script that of its file.
 * @type {(callee: Callee) => string}
 */
export function placeOf({kind, module, file}) {
	return kind === 'script' ? file || module : module || file;
}

/**
 * The same, as the switch for modules has it: the kernel is one, and a marker has none.
 * @type {(callee: Callee) => string}
 */
export function moduleOf(callee) {
	return callee.kind === 'kernel' && callee.name !== '[kernel]' ? '[kernel]' : placeOf(callee);
}

/** @type {(data: any) => Callee[]} */
function readFunctions(data) {
	const keys = new Set();
	/** @type {[kind: string, module: number, file: number, name: string, short?: string][]} */
	const functions = data.functions;
	return functions.map(([kind, module, file, name, short = name], index) => {
		const path = data.modules[module];
		const key = [short, `${short}@${path}`].find(choice => !keys.has(choice)) || `${short}@${index}`;
		keys.add(key);
		return {key, name, short, kind, module: path, file: data.files[file], shade: module};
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
			waits.set(name,
				functions.push({key: '', name, short: name, kind: state, module: '', file: '', shade: 0}) - 1);
		return {flags, state, labels: new Map(labels), wait: waits.has(name) ? waits.get(name) : NONE};
	});
}

/** @type {(data: any) => Track[]} */
function readTracks(data) {
	/** @type {[size: number, tid: number, name: string, process: number, isTask: boolean][]} */
	const tracks = data.tracks;
	let end = 0;
	return tracks.map(([size, tid, name, process, isTask]) => ({
		first: end, end: end += size, tid, isTask, name: isTask ? `task ${name}` : name || '[unknown]',
		process: data.processes[process], longestWait: 0,
	}));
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
		/** A flag for each function. */
		this.isOwnCode = new Uint8Array(this.functions.length);
		columns.placeFunction.forEach((callee, place) =>
			this.isOwnCode[callee] |= Number(columns.placeRole[place] === ROLE_OWN));
		/** @type {Changes | undefined} */
		this.changes = data.changes;
		this.weighsTime = this.settings.unit === 'nanoseconds';
		this.stackCount = columns.stackCall.length;
		this.times = new Float64Array(columns.sampleStep.length);
		this.weight = 0;
		/** @type {import('./view.js').TimeRange} */
		this.whole = {from: this.settings.start, to: this.settings.end};
		/** A stack is of one thread. The base's have no track. */
		this.stackTracks = new Int32Array(this.stackCount).fill(NONE);
		const {sampleStack, sampleStep, sampleWeight, sampleCut} = columns;
		for (const [number, track] of this.tracks.entries()) {
			for (let i = track.first, time = this.settings.start; i < track.end; i++) {
				this.times[i] = time += sampleStep[i];
				this.stackTracks[sampleStack[i]] = number;
				this.weight += sampleWeight[i];
				if (sampleCut[i])
					track.longestWait = Math.max(track.longestWait, sampleWeight[i] / 1000);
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

	/**
	 * The name of the format that the profile was imported from, or nothing if prof-record made it.
	 * @returns {string}
	 */
	get importedFrom() {
		return IMPORTED_FORMATS.get(this.settings.backend) || '';
	}

	/** @type {(weight: number) => string} */
	spell(weight) {
		return spellWeight(weight, this.settings.unit);
	}

	/**
	 * For a column, in which a unit that is the same in every row would only take room.
	 * @type {(weight: number) => string}
	 */
	spellInColumn(weight) {
		const {unit} = this.settings;
		return this.weighsTime || unit === 'bytes' ? this.spell(weight) : spellWeight(weight, '').trimEnd();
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
