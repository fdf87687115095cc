// The rows of the timeline: everything, each process and each thread. Choosing rows chooses their threads.

import {spellShare} from '../../../libcommon/browser/quantity.js';
import {Activity, drawActivity} from './activity.js';
import {byId, element, themeName} from './dom.js';
import {cached, changeDetector} from './explorer.js';
import {VirtualList} from './list.js';
import {NONE} from './profile.js';
import {parseRange, spellTracks} from './view.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {{name: string, id: number, level: number, tracks: number[],
 *     process?: import('./profile.js').Process}} TrackRow
 */

/**
 * What a track weighs while it is not blocked.
 * @type {(profile: Profile, track: import('./profile.js').Track) => number}
 */
function busyWeight(profile, {first, end}) {
	const {sampleStack, sampleWeight, stackContext} = profile.columns;
	const {contexts} = profile;
	let weight = 0;
	for (let i = first; i < end; i++)
		weight += contexts[stackContext[sampleStack[i]]].state === 'blocked' ? 0 : sampleWeight[i];
	return weight;
}

/**
 * The busiest come first. A row that would repeat the one above it is left out.
 * @type {(profile: Profile) => TrackRow[]}
 */
function listRows(profile) {
	const {tracks} = profile, weights = tracks.map(track => busyWeight(profile, track));
	const all = [...tracks.keys()].sort((left, right) => weights[right] - weights[left]);
	/** @type {Map<import('./profile.js').Process, {tracks: number[], weight: number}>} */
	const groups = new Map();
	for (const number of all) {
		const group = groups.get(tracks[number].process) || {tracks: [], weight: 0};
		group.tracks.push(number);
		group.weight += weights[number];
		groups.set(tracks[number].process, group);
	}
	const rows = [...groups].sort(([, left], [, right]) => right.weight - left.weight).flatMap(([process, group]) => [
		{name: process.name || tracks[group.tracks[0]].name, id: process.pid, level: 0, tracks: group.tracks, process},
		...group.tracks.length === 1 ? [] :
			group.tracks.map(number => ({name: tracks[number].name, id: tracks[number].tid, level: 1,
				tracks: [number]})),
	]);
	return groups.size > 1 ? [{name: `${groups.size} processes`, id: NONE, level: 0, tracks: all}, ...rows] : rows;
}

export class TracksPanel {
	/** @param {import('./explorer.js').Explorer} explorer */
	constructor(explorer) {
		const box = byId('tracks');
		this.explorer = explorer;
		this.rows = listRows(explorer.profile);
		this.list = new VirtualList(box, index => this.makeRow(this.rows[index]), () => {});
		this.hasChanged = changeDetector();
		this.cachedActivity = cached();
		/** @type {Set<number>} */
		this.chosen = new Set();
		this.width = 0;
		byId('timeline').hidden = !explorer.profile.settings.timed && this.rows.length < 2;
		box.addEventListener('click', event => {
			if (/** @type {HTMLElement} */ (event.target).closest('.label'))
				this.choose(this.list.indexAt(event), event.shiftKey || event.ctrlKey || event.metaKey);
		});
		box.addEventListener('keydown', event => {
			if (event.key === 'Enter' || event.key === ' ') {
				event.preventDefault();
				this.choose(this.list.cursor, event.key === ' ');
			}
		});
		new ResizeObserver(() => this.show()).observe(byId('ruler'));
	}

	show() {
		const {selection, matches, view} = this.explorer;
		this.width = byId('ruler').clientWidth;
		if (!this.hasChanged(selection, matches || view.select, view.span, this.width, themeName()))
			return;
		this.chosen = new Set(view.threads ? selection.tracks : []);
		this.list.reset(this.rows.length);
	}

	/** It marks the stacks that hold what is searched for, or else the selected function. */
	get activity() {
		const {profile, selection, stacks, matches, view} = this.explorer, {start, end} = profile.settings;
		const inputs = [stacks, view.state, view.label, view.focus, matches || view.select, view.span, this.width];
		return this.cachedActivity(inputs, () => {
			const chosen = profile.findFunction(view.select);
			const marked = matches ? matches.stacks : chosen === NONE ? null : stacks.holding(profile, chosen);
			return new Activity(selection, parseRange(view.span, {from: start, to: end}), marked, this.width);
		});
	}

	/**
	 * Chooses a row alone, or adds it. Either undoes itself.
	 * @type {(index: number, adds: boolean) => void}
	 */
	choose(index, adds) {
		const {tracks} = this.rows[index], hadAll = tracks.every(track => this.chosen.has(track));
		const drops = hadAll && (adds || this.chosen.size === tracks.length), chosen = new Set(adds ? this.chosen : []);
		for (const track of tracks)
			chosen[drops ? 'delete' : 'add'](track);
		this.list.cursor = index;
		this.explorer.go({threads: chosen.size === this.explorer.profile.tracks.length ? '' : spellTracks(chosen)});
	}

	/** @param {TrackRow} row */
	makeRow({name, id, level, tracks, process}) {
		const {profile, selection} = this.explorer;
		const isChosen = tracks.every(track => this.chosen.has(track));
		const weight = tracks.reduce((sum, track) => sum + selection.weighTrack(track), 0);
		const isLeftOut = this.chosen.size > 0 && !tracks.some(track => this.chosen.has(track));
		const {command, failure} = process || {command: '', failure: ''};
		const title = [command || name, failure, `${spellShare(weight, profile.weight)} of the whole profile`];
		return element('div', {class: `row level${level}${isLeftOut ? ' left-out' : ''}`, 'aria-selected': isChosen},
			element('span', {class: 'label', title: title.filter(Boolean).join('\n')},
				element('span', {class: failure ? 'name failed' : 'name'}, name),
				element('span', {class: 'id'}, id < 0 ? '' : String(id)),
				element('span', {class: 'amount', 'data-weight': weight}, profile.spell(weight))),
			profile.settings.timed ? drawActivity(this.activity, tracks) :
				element('span', {class: 'bar', style: `width:${this.width * weight / (profile.weight || 1)}px`}));
	}
}
