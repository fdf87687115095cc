// The list of the timeline's rows. Choosing rows chooses their threads.

import {cached, changeDetector} from '../../../libcommon/browser/cache.js';
import {spellShare} from '../../../libcommon/browser/quantity.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {Activity, drawActivity} from './activity.js';
import {byId, element, hideTooltip, showTooltip, themeName} from './dom.js';
import {VirtualList} from './list.js';
import {describeMoment} from './moment.js';
import {Rows} from './rows.js';
import {SHORTEST_DRAG, spellSeconds, timeAt} from './ruler.js';
import {spellTracks} from './view.js';

/**
 * @typedef {import('./explorer.js').Explorer} Explorer
 * @typedef {import('./rows.js').ListedRow} ListedRow
 */

/** A list of more rows than this can be searched and sorted. */
const MAX_PLAIN_ROWS = 4;

/** In pixels: how far from a sample the pointer may be. */
const POINTER_SLACK = 2;

/** @type {(explorer: Explorer, row: ListedRow) => string} */
function spellLife({profile: {settings, whole}}, {start, end}) {
	const step = (whole.to - whole.from) / 1000;
	const began = start < -step ? '' : spellSeconds(Math.max(0, start), step);
	if (!settings.timed)
		return '';
	if (end === Infinity)
		return began ? `from ${began} s` : 'throughout';
	return `${began ? `${began} –` : 'until'} ${spellSeconds(end, step)} s`;
}

/** @type {(explorer: Explorer, row: ListedRow) => string} */
function describeRow(explorer, row) {
	const {profile} = explorer, {name, kind, id, detail, weight, process} = row;
	return [
		name,
		process ? id >= 0 && `${kind === 'thread' ? 'tid' : 'pid'} ${id}` : detail,
		`${profile.spell(weight)}, ${spellShare(weight, profile.weight)} of the whole profile`,
		spellLife(explorer, row),
		kind === 'process' && process?.failure,
		process?.command,
	].filter(Boolean).join(' · ');
}

export class TracksPanel {
	/** @param {Explorer} explorer */
	constructor(explorer) {
		const {profile} = explorer, timeline = byId('timeline');
		this.explorer = explorer;
		this.allRows = new Rows(profile);
		/** @type {ListedRow[]} */
		this.rows = [];
		this.list = new VirtualList(byId('tracks'), index => this.makeRow(this.rows[index]),
			index => this.visit(index));
		this.finder = /** @type {HTMLInputElement} */ (byId('process'));
		this.rank = /** @type {HTMLSelectElement} */ (byId('rank'));
		this.hasChanged = changeDetector();
		this.hasNewOrder = changeDetector();
		this.hasNewRow = changeDetector();
		this.cachedActivity = cached();
		/** @type {Set<number>} */
		this.chosen = new Set();
		/** The key of the row that was last clicked or moved to. */
		this.visited = '';
		this.width = 0;
		this.pressedAt = 0;
		timeline.hidden = !profile.settings.timed && this.allRows.count < 2;
		timeline.classList.toggle('detailed', new Set(profile.tracks.map(({process}) => process)).size > 1);
		byId('row-controls').hidden = this.allRows.count <= MAX_PLAIN_ROWS;
		this.listen();
	}

	listen() {
		const {explorer, finder, rank, list: {box}} = this;
		box.addEventListener('pointerdown', ({clientX}) => this.pressedAt = clientX);
		box.addEventListener('click', event => this.click(event));
		box.addEventListener('pointermove', event => this.point(event));
		box.addEventListener('pointerleave', hideTooltip);
		box.addEventListener('keydown', event => this.press(event));
		finder.addEventListener('input', () => explorer.type('process', finder.value));
		finder.addEventListener('keydown', ({key}) => key === 'Enter' && this.rows.length && this.choose(0, 'alone'));
		rank.addEventListener('change', () => explorer.go({rank: rank.value}));
		new ResizeObserver(() => this.show()).observe(byId('ruler'));
	}

	show() {
		const {selection, matches, view} = this.explorer;
		this.width = byId('ruler').clientWidth;
		if (this.finder.value !== view.process)
			this.finder.value = view.process;
		this.rank.value = view.rank;
		if (this.hasNewOrder(view.process, view.rank))
			this.list.box.scrollTop = 0;
		const marked = matches || view.select, reveals = this.hasNewRow(view.row, view.span) && view.row !== '';
		if (reveals)
			this.visited = this.allRows.openTo(Number(view.row), view.process);
		if (this.hasChanged(selection, marked, view.span, view.process, view.rank, view.row, this.width, themeName()))
			this.fill();
		if (reveals)
			this.list.reveal(this.list.cursor);
	}

	fill() {
		const {explorer, list} = this, {selection, view} = explorer;
		this.chosen = new Set(view.threads ? selection.tracks : []);
		this.rows = this.allRows.list(selection, view.process, view.rank);
		list.cursor = Math.max(0, this.rows.findIndex(({key}) => key === this.visited));
		list.reset(this.rows.length);
		this.showStatus();
	}

	showStatus() {
		const {explorer} = this, row = this.rows.find(({key}) => key === this.visited);
		byId('row-status').textContent = row ? describeRow(explorer, row) :
			explorer.view.process && !this.rows.length ? 'No match' : '';
	}

	/** @param {number} index */
	visit(index) {
		this.visited = this.rows[index].key;
		this.showStatus();
	}

	/** It marks the stacks that hold what is searched for, or else the selected function. */
	get activity() {
		const {profile, selection, stacks, matches, view, span} = this.explorer;
		const inputs = [stacks, view.state, view.label, view.focus, matches || view.select, view.span, this.width];
		return this.cachedActivity(inputs, () => {
			const chosen = profile.findFunction(view.select);
			const marked = matches ? matches.stacks : chosen === NONE ? null : stacks.holding(profile, chosen);
			return new Activity(selection, span, marked, this.width);
		});
	}

	/**
	 * What the row under the pointer was doing, if that is over its picture.
	 * @param {MouseEvent} event
	 */
	momentAt(event) {
		const {selection, span} = this.explorer, row = this.rows[this.list.indexAt(event)];
		if (!row || !(event.target instanceof HTMLCanvasElement))
			return null;
		const time = timeAt(event.clientX, span), pixel = (span.to - span.from) / this.width;
		const moment = describeMoment(selection, row.tracks, time, POINTER_SLACK * pixel);
		return {heading: `${spellSeconds(time, pixel)} s`, ...moment};
	}

	/** @param {PointerEvent} event */
	point(event) {
		const moment = event.buttons ? null : this.momentAt(event);
		if (moment)
			showTooltip(event, [moment.heading, ...moment.lines]);
		else
			hideTooltip();
	}

	/** @param {MouseEvent} event */
	click(event) {
		const index = this.list.indexAt(event), moment = this.momentAt(event);
		const adds = event.shiftKey || event.ctrlKey || event.metaKey;
		if (!this.rows[index] || Math.abs(event.clientX - this.pressedAt) >= SHORTEST_DRAG)
			return;
		if (/** @type {HTMLElement} */ (event.target).matches('.opener[aria-expanded]'))
			this.toggle(index);
		else
			this.choose(index, adds ? 'add' : moment ? 'alone' : 'toggle', moment?.callee);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const {cursor} = this.list;
		if (!this.rows[cursor] || !['Enter', ' ', 'o'].includes(event.key) || event.ctrlKey || event.metaKey)
			return;
		event.preventDefault();
		if (event.key === 'o')
			this.toggle(cursor);
		else
			this.choose(cursor, event.key === ' ' ? 'add' : 'toggle');
	}

	/** @param {number} index */
	toggle(index) {
		this.allRows.opened.set(this.rows[index].key, !this.rows[index].isOpen);
		this.visit(index);
		this.fill();
	}

	/**
	 * Chooses a row alone, or adds it. To toggle or add it a second time undoes that.
	 * @param {number} index
	 * @param {'alone' | 'toggle' | 'add'} how
	 * @param {number} callee is selected too
	 */
	choose(index, how, callee = NONE) {
		const {profile} = this.explorer, {tracks} = this.rows[index], hadAll = tracks.every(it => this.chosen.has(it));
		const drops = hadAll && (how === 'add' || (how === 'toggle' && this.chosen.size === tracks.length));
		const chosen = new Set(how === 'add' ? this.chosen : []);
		for (const track of tracks)
			chosen[drops ? 'delete' : 'add'](track);
		this.list.cursor = index;
		this.visit(index);
		this.explorer.go({
			threads: chosen.size === profile.tracks.length ? '' : spellTracks(chosen),
			...callee === NONE ? {} : {select: profile.functions[callee].key},
		});
	}

	/** @param {ListedRow} row */
	makeRow(row) {
		const {explorer, chosen} = this, {profile} = explorer, {name, id, kind, detail, tracks, weight, isOpen} = row;
		const isLeftOut = !weight || (chosen.size > 0 && !tracks.some(track => chosen.has(track)));
		const hasFailed = kind === 'process' && row.process?.failure;
		return element('div', {
			class: `row ${kind}${row.level ? ' nested' : ''}${isLeftOut ? ' left-out' : ''}`,
			style: `--level:${row.level}`, 'aria-selected': tracks.every(track => chosen.has(track)),
		}, element('span', {class: 'label', title: describeRow(explorer, row)},
			element('span', {class: 'opener', ...row.children.length ? {'aria-expanded': isOpen} : {}}),
			element('span', {class: hasFailed ? 'name failed' : 'name'}, name),
			element('span', {class: 'id'}, id < 0 ? '' : String(id)),
			element('span', {class: 'detail'}, detail),
			element('span', {class: 'life'}, spellLife(explorer, row)),
			element('span', {class: 'amount', 'data-weight': weight}, profile.spell(weight))),
		profile.settings.timed ? drawActivity(this.activity, row) :
			element('span', {class: 'bar', style: `width:${this.width * weight / (profile.weight || 1)}px`}));
	}
}
