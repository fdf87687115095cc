// Takes the still picture over: fits it to the window, and answers the mouse and the keyboard.

import {Address} from '../../../libcommon/browser/address.js';
import {cached, changeDetector} from '../../../libcommon/browser/cache.js';
import {fitted} from '../../../libcommon/browser/names.js';
import {Search} from '../../../libcommon/browser/search.js';
import {Tree} from '../../../libcommon/browser/tree.js';
import {Graph} from './graph.js';
import {Heading} from './heading.js';
import {addShape, setAttributes} from './shapes.js';
import {describeBox, describeSearch} from './words.js';

/** @typedef {import('../../../libcommon/browser/tree.js').Box} Box */

/** In pixels, as in svg.c. */
const MARGIN = 12, ROW_HEIGHT = 18, TEXT_INSET = 3, COLUMN_WIDTH = 6.63;

const BLANK_VIEW = {zoom: '', search: ''};

class Page {
	/** @param {Graph} graph */
	constructor(graph) {
		this.graph = graph;
		this.tree = new Tree(graph, {});
		this.address = new Address(BLANK_VIEW, () => this.show());
		this.cachedSearch = cached();
		this.hasNewZoom = changeDetector();
		this.hasNewSearch = changeDetector();
		/** @type {Map<EventTarget | null, Box>} */
		this.drawn = new Map();
		/** @type {Box | null} */
		this.zoomed = null;
		this.height = 0;
		this.svg = document.documentElement;
		this.boxes = /** @type {SVGGElement} */ (document.querySelector('#boxes'));
		this.heading = new Heading(/** @type {Element} */ (document.querySelector('#heading')));
		this.svg.removeAttribute('viewBox');
		setAttributes(this.svg, {class: 'live', width: '100%'});
	}

	listen() {
		const {address, boxes, heading} = this;
		boxes.addEventListener('click', ({target}) => address.go(this.drawn.get(target)?.zoom() || {}));
		boxes.addEventListener('mousemove', event => this.point(event));
		boxes.addEventListener('mouseleave', () => heading.tooltip.hidden = true);
		heading.input.addEventListener('input', () => address.type('search', heading.input.value));
		heading.resetButton.addEventListener('click', () => address.go(BLANK_VIEW));
		addEventListener('keydown', event => this.press(event));
		addEventListener('resize', () => this.show());
		addEventListener('scroll', () => heading.pin());
		// Each view scrolls to its own box, which the browser would undo after Back.
		history.scrollRestoration = 'manual';
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const {input} = this.heading, asksToFind = event.key === 'f' && (event.ctrlKey || event.metaKey);
		if (event.key === 'Escape') {
			input.blur();
			this.address.go(BLANK_VIEW);
		} else if (event.key === 'Backspace' && event.target !== input && this.zoomed?.parent) {
			this.address.go(this.zoomed.parent.zoom());
		} else if (asksToFind || (event.key === '/' && event.target !== input)) {
			event.preventDefault();
			input.focus({preventScroll: true});
			input.select();
		}
	}

	/** @param {MouseEvent} event */
	point(event) {
		const {graph, heading, zoomed} = this, box = this.drawn.get(event.target);
		if (box && zoomed)
			heading.showTooltip(event, fitted(graph.caption(box).name, 600), describeBox(graph, box, zoomed));
	}

	show() {
		const {graph, heading, address: {view}} = this;
		const search = this.cachedSearch([view.search], () =>
			view.search ? new Search(graph.captions, graph.stacks, view.search) : null);
		const width = Math.max(this.svg.clientWidth - 2 * MARGIN, 100);
		const {boxes, zoomed} = this.tree.layOut(view.zoom, width, search);
		if (!zoomed)
			return;
		this.zoomed = zoomed;
		if (heading.input.value !== view.search)
			heading.input.value = view.search;
		heading.matched.value = search ? describeSearch(graph, search, zoomed) : '';
		heading.resetButton.disabled = zoomed.row === 0 && !search;
		this.svg.classList.toggle('searching', Boolean(search));
		this.draw(boxes, zoomed, search);
		const hasNewZoom = this.hasNewZoom(view.zoom, innerWidth, innerHeight);
		if (hasNewZoom)
			this.scrollToRow(zoomed.row - 2);
		const seeksMatch = this.hasNewSearch(search) || (hasNewZoom && zoomed.row === 0);
		const best = seeksMatch && search?.bestOf(boxes.slice(zoomed.row));
		if (best)
			this.reveal(best);
		heading.pin();
	}

	/**
	 * Puts a row at the edge of the window that the graph grows from.
	 * @param {number} row
	 */
	scrollToRow(row) {
		scrollTo(0, this.graph.settings.reverse ? row * ROW_HEIGHT : this.height - row * ROW_HEIGHT - innerHeight);
	}

	/**
	 * Brings a box to the middle, unless it is in sight.
	 * @param {Box} box
	 */
	reveal(box) {
		const top = this.rootLevel + this.levelOf(box) - scrollY, covered = this.heading.height;
		if (top < covered || top + ROW_HEIGHT > innerHeight)
			scrollBy(0, top - (covered + innerHeight) / 2);
	}

	get rootLevel() {
		return this.graph.settings.reverse ? this.heading.height : this.height - MARGIN;
	}

	/** @param {Box} box */
	levelOf({row}) {
		return ROW_HEIGHT * (this.graph.settings.reverse ? row : -1 - row);
	}

	/** @type {(boxes: Box[], zoomed: Box, search: Search | null) => void} */
	draw(boxes, zoomed, search) {
		const shapes = document.createDocumentFragment();
		this.drawn.clear();
		for (const box of boxes)
			this.drawBox(shapes, box, box.row < zoomed.row ? 'ancestor' : '', search);
		this.boxes.replaceChildren(shapes);
		this.makeRoom(boxes[boxes.length - 1].row + 1);
	}

	/** @type {(shapes: Node, box: Box, style: string, search: Search | null) => void} */
	drawBox(shapes, box, style, search) {
		const {graph} = this, {name, shade} = graph.caption(box), {look, kind} = box, paint = graph.paint(box);
		const x = MARGIN + box.x, y = this.levelOf(box), width = box.width - (box.width > 4 ? 1 : 0.2);
		const mark = search && search.marks(box) ? kind ? 'hides-match' : 'match' : '';
		this.drawn.set(addShape(shapes, 'rect',
			{class: `${paint} s${shade} ${style} ${mark}`, x, y, width, height: ROW_HEIGHT - 1}), box);
		const columns = Math.floor((box.width - 2 * TEXT_INSET) / COLUMN_WIDTH);
		if (columns >= 3 && kind !== 'crowd')
			addShape(shapes, 'text', {x: x + TEXT_INSET, y: y + 12}).textContent = fitted(name, columns);
		const waited = width * look.blocked / look.weight;
		if (waited >= 1 && paint !== 'blocked' && kind !== 'crowd' && !graph.settings.diff)
			addShape(shapes, 'path', {d: `M${x} ${y + ROW_HEIGHT - 2}h${waited}`});
	}

	/**
	 * The page only ever grows, and scrolls by as much, so that rows stay put.
	 * @param {number} rows
	 */
	makeRoom(rows) {
		const growth = Math.max(0, this.heading.height + rows * ROW_HEIGHT + MARGIN - this.height);
		this.height += growth;
		setAttributes(this.svg, {height: this.height});
		setAttributes(this.boxes, {transform: `translate(0 ${this.rootLevel})`});
		if (!this.graph.settings.reverse)
			scrollBy(0, growth);
	}
}

addEventListener('DOMContentLoaded', () => {
	const graph = new Graph(name => [...document.querySelectorAll(`metadata.${name}`)].flatMap(
		element => JSON.parse(element.textContent || '')));
	if (graph.total.weight > 0 || graph.total.base > 0) {
		const page = new Page(graph);
		page.listen();
		page.show();
	}
});
