// The rows of the timeline: programs, their processes, and their threads and tasks, searched and sorted.

import {holding} from '../../../libcommon/browser/search.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {baseName} from './profile.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./profile.js').Process} Process
 * @typedef {import('./selection.js').Selection} Selection
 *
 * @typedef {object} TrackRow
 * @property {string} key stays the same through a search
 * @property {'all' | 'program' | 'process' | 'thread' | 'tasks'} kind
 * @property {string} name
 * @property {number} id or NONE
 * @property {string} detail what tells it from rows of the same name
 * @property {Process | null} process unless it has several
 * @property {number} start when it began, or else its first sample did
 * @property {number} end likewise; Infinity if it outlived the recording
 * @property {number[]} tracks
 * @property {TrackRow[]} children
 *
 * @typedef {TrackRow & import('./selection.js').Load & {level: number, isOpen: boolean}} ListedRow
 */

/** If there are more rows than this, they begin closed. */
const MAX_OPEN_ROWS = 10;

/** @type {<Item, Key>(items: Item[], keyOf: (item: Item) => Key) => [Key, Item[]][]} */
function grouped(items, keyOf) {
	const groups = new Map();
	for (const item of items)
		(groups.get(keyOf(item)) || groups.set(keyOf(item), []).get(keyOf(item))).push(item);
	return [...groups];
}

/** @type {(children: TrackRow[]) => Pick<TrackRow, 'start' | 'end' | 'tracks' | 'children'>} */
function spanning(children) {
	return {
		start: children.reduce((least, {start}) => Math.min(least, start), Infinity),
		end: children.reduce((most, {end}) => Math.max(most, end), -Infinity),
		tracks: children.flatMap(({tracks}) => tracks),
		children,
	};
}

/** @type {(profile: Profile, number: number) => TrackRow} */
function threadRow(profile, number) {
	const track = profile.tracks[number];
	return {
		key: `thread ${number}`, kind: 'thread', name: track.name, id: track.tid, detail: '', process: track.process,
		start: Math.max(profile.whole.from, profile.beginning(track, track.first, 0)),
		end: profile.times[track.end - 1], tracks: [number], children: [],
	};
}

/**
 * The words of a command after the name of its program. A title such as "postgres: walwriter" begins with one too.
 * @type {(process: Process) => string[]}
 */
function argumentsOf({command}) {
	return command.split(' ').slice(1);
}

/**
 * A process's rows, with its tasks gathered in one.
 * @type {(profile: Profile, rows: TrackRow[]) => TrackRow[]}
 */
function gatherTasks(profile, rows) {
	const first = rows.findIndex(({tracks}) => profile.tracks[tracks[0]].isTask);
	return first < 0 ? rows : [...rows.slice(0, first), {
		...rows[first], key: `tasks ${rows[first].key}`, kind: 'tasks', name: 'tasks', ...spanning(rows.slice(first)),
	}];
}

/** @type {(process: Process, threads: TrackRow[]) => TrackRow} */
function processRow(process, threads) {
	const {program, pid} = process, {start, end, tracks} = spanning(threads);
	return {
		key: `process ${tracks[0]}`, kind: 'process', id: pid, process, tracks,
		name: (program.startsWith('/') ? baseName(program) : program) || threads[0].name,
		detail: argumentsOf(process).join(' '),
		start: process.start ?? start, end: process.end ?? (process.start === null ? end : Infinity),
		children: threads.length > 1 || threads[0].children.length ? threads : [],
	};
}

/**
 * The commands of a compiler begin with many words alike, so each shows those that most others lack, without folders.
 * @param {TrackRow[]} processes
 */
function keepRareArguments(processes) {
	/** @type {Map<string, number>} */
	const uses = new Map();
	for (const word of processes.flatMap(({detail}) => [...new Set(detail.split(' '))]))
		uses.set(word, (uses.get(word) || 0) + 1);
	for (const row of processes) {
		const words = row.detail.split(' '), isTitle = /^\S+: /.test(row.process?.command || '');
		const rare = words.filter(word => (uses.get(word) || 0) <= Math.max(1, processes.length / 4));
		row.detail = isTitle || rare.length === 0 || rare.length === words.length ? row.detail :
			`… ${rare.map(word => baseName(word) || word).join(' ')}`;
	}
}

/**
 * One row for all processes of a program, as in prof-top --by process.
 * @type {(program: string, processes: TrackRow[]) => TrackRow}
 */
function programRow(program, processes) {
	return processes.length === 1 ? processes[0] : {
		key: `program ${program}`, kind: 'program', name: processes[0].name, id: NONE, process: null,
		detail: `${processes.length} processes`, ...spanning(processes),
	};
}

/** @type {(row: TrackRow, test: (text: string) => boolean) => boolean} */
function rowHolds({name, id, kind, process}, test) {
	return test(`${name} ${id < 0 ? '' : id}`) || (kind === 'process' && test(process?.command || ''));
}

/** @type {Record<string, (left: ListedRow, right: ListedRow) => number>} */
const ROW_ORDERS = {
	'': (left, right) => (right.weight - right.blocked) - (left.weight - left.blocked) || right.weight - left.weight,
	start: (left, right) => left.start - right.start,
	name: (left, right) =>
		`${left.name} ${left.detail}`.localeCompare(`${right.name} ${right.detail}`, 'en', {numeric: true}),
	pid: (left, right) => (left.children[0] || left).id - (right.children[0] || right).id,
};

export class Rows {
	/** @param {Profile} profile */
	constructor(profile) {
		const threads = profile.tracks.map((_, number) => threadRow(profile, number));
		const processes = grouped(threads, ({process}) => /** @type {Process} */ (process))
			.map(([process, own]) => processRow(process, gatherTasks(profile, own)));
		this.programs = grouped(processes, ({process, name}) => process?.program || name);
		for (const [, own] of this.programs.filter(([, {length}]) => length > 1))
			keepRareArguments(own);
		this.count = processes.length + processes.reduce((sum, {children, tracks}) =>
			sum + (children.length && tracks.length), 0);
		/**
		 * Whether a row is open, if the reader has said so.
		 * @type {Map<string, boolean>}
		 */
		this.opened = new Map();
	}

	/**
	 * The outermost rows, with only the processes and threads that hold the text.
	 * @type {(query: string) => TrackRow[]}
	 */
	find(query) {
		const test = holding(query);
		/** @type {(row: TrackRow) => TrackRow[]} */
		const narrowed = row => {
			if (!query || rowHolds(row, test))
				return [row];
			const children = row.children.flatMap(narrowed);
			return children.length ? [{...row, children, tracks: spanning(children).tracks}] : [];
		};
		return this.programs.flatMap(([program, processes]) => {
			const found = processes.flatMap(narrowed);
			return found.length ? programRow(program, found) : [];
		});
	}

	/**
	 * Opens the rows round a track, and gives the key of its own.
	 * @type {(track: number, query: string) => string}
	 */
	openTo(track, query) {
		let key = '';
		for (let rows = this.find(query), row; (row = rows.find(({tracks}) => tracks.includes(track)));) {
			this.opened.set(key = row.key, true);
			rows = row.children;
		}
		return key;
	}

	/**
	 * From top to bottom. Rows that have nothing in the range come last.
	 * @type {(selection: Selection, query: string, order: string) => ListedRow[]}
	 */
	list(selection, query, order) {
		const roots = this.find(query), compare = Object.hasOwn(ROW_ORDERS, order) ? ROW_ORDERS[order] : ROW_ORDERS[''];
		const opensAll = query !== '' || this.count <= MAX_OPEN_ROWS;
		/** @type {(row: TrackRow, level: number, isAlone: boolean) => ListedRow} */
		const weighed = (row, level, isAlone) => {
			const loads = row.tracks.map(track => selection.loadOf(track));
			return {
				...row, level, isOpen: this.opened.get(row.key) ?? (opensAll || isAlone),
				detail: row.kind === 'tasks' ? row.tracks.length.toLocaleString('en') : row.detail,
				weight: loads.reduce((sum, {weight}) => sum + weight, 0),
				blocked: loads.reduce((sum, {blocked}) => sum + blocked, 0),
			};
		};
		/** @type {(rows: TrackRow[], level: number) => ListedRow[]} */
		const listed = (rows, level) => rows.map(row => weighed(row, level, rows.length === 1))
			.sort((left, right) => Number(!left.weight) - Number(!right.weight) || compare(left, right))
			.flatMap(row => row.isOpen ? [row, ...listed(row.children, level + 1)] : row);
		if (roots.length < 2)
			return listed(roots, 0);
		const count = roots.reduce((sum, {kind, children}) => sum + (kind === 'program' ? children.length : 1), 0);
		/** @type {TrackRow} */
		const all = {
			key: 'all', kind: 'all', name: `${count} processes`, id: NONE, detail: query && 'that match', process: null,
			...spanning(roots), children: [],
		};
		return [weighed(all, 0, true), ...listed(roots, 0)];
	}
}
