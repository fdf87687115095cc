// The table of functions. The search narrows it, and a click on a heading sorts it.

import {changeDetector} from '../../../libcommon/browser/cache.js';
import {costCell, growthCell, nameCell} from './cells.js';
import {button, byId, element} from './dom.js';
import {VirtualList} from './list.js';
import {baseName, placeOf} from './profile.js';

/**
 * @typedef {import('./explorer.js').Explorer} Explorer
 * @typedef {import('./costs.js').Tally} Tally
 * @typedef {{index: number, callee: import('./profile.js').Callee, tally: Tally}} TableRow
 * @typedef {object} TableColumn
 * @property {string} key in the address
 * @property {string} heading
 * @property {string} style its cells' class
 * @property {(row: TableRow) => number | string} rank the lowest comes first
 * @property {(row: TableRow) => HTMLElement} cell
 */

/** In pixels: the room for names, for which other cells give way. */
const NAME_ROOM = 230;

/** Classes of page.css, each of which leaves something more out. The last two are for comparisons. */
const ECONOMIES = ['without-module', 'without-amounts', 'without-total-change', 'without-total'];

/** @type {(explorer: Explorer, key: 'self' | 'total', heading: string) => TableColumn[]} */
function costColumns(explorer, key, heading) {
	/** @type {TableColumn[]} */
	const columns = [{
		key, heading, style: `cost ${key}`,
		rank: ({tally}) => -tally[key].weight,
		cell: ({tally}) => costCell(explorer.selection, tally[key], key),
	}, {
		key: `${key}-change`, heading: 'Change', style: `growth ${key}`,
		rank: ({tally}) => -explorer.selection.growth(tally[key]),
		cell: ({tally}) => growthCell(explorer.selection, tally[key], key),
	}];
	return explorer.profile.changes ? columns : columns.slice(0, 1);
}

/** @type {(explorer: Explorer) => TableColumn[]} */
function tableColumns(explorer) {
	return [...costColumns(explorer, 'self', 'Self'), ...costColumns(explorer, 'total', 'Total'), {
		key: 'function', heading: 'Function', style: 'function',
		rank: ({callee}) => callee.short,
		cell: ({callee}) => nameCell(callee),
	}, {
		key: 'module', heading: 'Module', style: 'module',
		rank: ({callee}) => baseName(placeOf(callee)),
		cell: ({callee}) => element('span', {class: 'module', title: placeOf(callee)}, baseName(placeOf(callee))),
	}];
}

export class TablePanel {
	/** @param {Explorer} explorer */
	constructor(explorer) {
		const box = byId('functions');
		this.explorer = explorer;
		this.columns = tableColumns(explorer);
		/** @type {TableRow[]} */
		this.rows = [];
		this.list = new VirtualList(box, index => this.makeRow(this.rows[index]),
			index => explorer.adjust({select: this.rows[index].callee.key}));
		this.hasNewRows = changeDetector();
		const {profile} = explorer, longest = Math.max(7, ...[profile.weight, 9999999].map(weight =>
			profile.spellInColumn(Math.min(weight, profile.weight)).length));
		document.body.style.setProperty('--amount', `${longest + 1}ch`);
		this.hasNewChoice = changeDetector();
		box.addEventListener('click', event => {
			const row = this.rows[this.list.indexAt(event)];
			if (row)
				explorer.go({select: row.callee.key});
		});
		new ResizeObserver(() => this.makeRoomForNames()).observe(box);
	}

	makeRoomForNames() {
		const {classList} = byId('table'), names = byId('headings').querySelector('.function');
		classList.remove(...ECONOMIES);
		for (const economy of ECONOMIES.slice(0, this.explorer.profile.changes ? undefined : 2))
			classList.toggle(economy, names !== null && names.clientWidth < NAME_ROOM);
	}

	/** @param {TableRow} row */
	makeRow(row) {
		return element('div', {class: 'row', 'aria-selected': row.index === this.explorer.selected},
			...this.columns.map(({cell}) => cell(row)));
	}

	sort() {
		const {explorer, columns} = this, {profile, tallies, matches, view} = explorer;
		const sign = view.sort.startsWith('-') ? -1 : 1;
		const column = columns.find(({key}) => key === view.sort.replace(/^-/, '')) || columns[profile.changes ? 1 : 0];
		this.rows = [...tallies].filter(([index]) => !matches || matches.functions[index])
			.map(([index, tally]) => ({index, tally, callee: profile.functions[index]}))
			.map(row => ({row, rank: column.rank(row)}))
			.sort((left, right) => left.rank === right.rank ?
				right.row.tally.total.weight - left.row.tally.total.weight :
				left.rank < right.rank ? -sign : sign)
			.map(({row}) => row);
		byId('headings').replaceChildren(...columns.map(({key, heading, style}) => button(
			{class: style, 'data-key': key, 'aria-pressed': key === column.key},
			() => explorer.go({sort: key === column.key && sign > 0 ? `-${key}` : key}),
			key === column.key ? `${heading} ${sign > 0 ? '▾' : '▴'}` : heading)));
	}

	show() {
		const {tallies, matches, selected, view} = this.explorer, {list} = this;
		const hasNewRows = this.hasNewRows(tallies, matches, view.sort), hasNewChoice = this.hasNewChoice(selected);
		if (hasNewRows) {
			this.sort();
			list.box.scrollTop = 0;
		}
		if (!hasNewRows && !hasNewChoice)
			return;
		list.cursor = this.rows.findIndex(({index}) => index === selected);
		list.reset(this.rows.length);
		if (hasNewChoice && view.select && list.cursor >= 0)
			list.reveal(list.cursor);
	}
}
