// A scrolling list of any length, of which only the rows in sight exist. The arrow keys move through it.

import {element} from './dom.js';

/** In pixels, as in page.css. */
export const LIST_ROW_HEIGHT = 24;

export class VirtualList {
	/**
	 * @param {HTMLElement} box
	 * @param {(index: number) => HTMLElement} makeRow
	 * @param {(index: number) => void} onMove is told where a key has moved the cursor
	 */
	constructor(box, makeRow, onMove) {
		this.box = box;
		this.makeRow = makeRow;
		this.onMove = onMove;
		this.count = 0;
		this.cursor = 0;
		/** @type {Map<number, HTMLElement>} */
		this.rows = new Map();
		this.sheet = box.appendChild(element('div', {class: 'sheet'}));
		box.addEventListener('scroll', () => this.fill());
		box.addEventListener('keydown', event => this.press(event));
		new ResizeObserver(() => this.fill()).observe(box);
	}

	/**
	 * Makes all rows anew.
	 * @param {number} count
	 */
	reset(count) {
		this.count = count;
		this.rows.clear();
		this.sheet.replaceChildren();
		this.sheet.style.height = `${count * LIST_ROW_HEIGHT}px`;
		this.fill();
	}

	fill() {
		const {box, rows} = this, first = Math.floor(box.scrollTop / LIST_ROW_HEIGHT);
		const end = Math.min(this.count, Math.ceil((box.scrollTop + box.clientHeight) / LIST_ROW_HEIGHT));
		for (const [index, row] of rows) {
			if (index < first || index >= end) {
				row.remove();
				rows.delete(index);
			}
		}
		for (let index = first; index < end; index++) {
			const row = rows.get(index) || this.sheet.appendChild(this.makeRow(index));
			rows.set(index, row);
			row.id = `${box.id}-${index}`;
			row.style.top = `${index * LIST_ROW_HEIGHT}px`;
			row.setAttribute('role', 'option');
			row.classList.toggle('cursor', index === this.cursor);
		}
		box.setAttribute('aria-activedescendant', `${box.id}-${this.cursor}`);
	}

	/**
	 * Puts the cursor on a row, and scrolls no more than it takes to show that.
	 * @param {number} index
	 */
	reveal(index) {
		const {box} = this, top = index * LIST_ROW_HEIGHT;
		this.cursor = index;
		box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + LIST_ROW_HEIGHT - box.clientHeight));
		this.fill();
	}

	/**
	 * The row under the pointer. It may be past the last.
	 * @type {(event: MouseEvent) => number}
	 */
	indexAt({clientY}) {
		return Math.floor((clientY - this.sheet.getBoundingClientRect().top) / LIST_ROW_HEIGHT);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const page = Math.floor(this.box.clientHeight / LIST_ROW_HEIGHT);
		const step = new Map([['ArrowUp', -1], ['ArrowDown', 1], ['PageUp', -page], ['PageDown', page],
			['Home', -this.count], ['End', this.count]]).get(event.key);
		if (!step || !this.count)
			return;
		event.preventDefault();
		this.reveal(Math.max(0, Math.min(this.count - 1, this.cursor + step)));
		this.onMove(this.cursor);
	}
}
