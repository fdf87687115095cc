// Takes the still picture over: fits it to the window, and answers the mouse and the keyboard.

import {fitted} from '../../../libcommon/browser/names.js';
import {Graph, Search} from './graph.js';
import {describeBox, describeSearch} from './words.js';

/** @typedef {import('./graph.js').Box} Box */

/** In pixels, as in svg.c. */
const MARGIN = 12, ROW_HEIGHT = 18, TEXT_INSET = 3, COLUMN_WIDTH = 6.63;

/** @type {(element: Element, attributes: Record<string, string | number>) => void} */
function setAttributes(element, attributes) {
	for (const name in attributes)
		element.setAttribute(name, String(attributes[name]));
}

/** @type {(parent: Node, tag: string, attributes: Record<string, string | number>) => SVGElement} */
function addShape(parent, tag, attributes) {
	const shape = document.createElementNS('http://www.w3.org/2000/svg', tag);
	setAttributes(shape, attributes);
	return parent.appendChild(shape);
}

/**
 * @type {<Tag extends keyof HTMLElementTagNameMap>(parent: Node, tag: Tag, properties: object) =>
 *     HTMLElementTagNameMap[Tag]}
 */
function addControl(parent, tag, properties) {
	const control = /** @type {any} */ (document.createElementNS('http://www.w3.org/1999/xhtml', tag));
	return parent.appendChild(Object.assign(control, properties));
}

class Page {
	/** @param {Graph} graph */
	constructor(graph) {
		this.graph = graph;
		this.focus = graph.root;
		/** @type {Search | null} */
		this.search = null;
		/** @type {Map<EventTarget | null, Box>} */
		this.drawn = new Map();
		this.fragment = '';
		this.svg = document.documentElement;
		this.boxes = /** @type {SVGGElement} */ (document.querySelector('#boxes'));
		this.heading = /** @type {SVGGElement} */ (document.querySelector('#heading'));
		this.top = Number(this.boxes.dataset.top);
		this.height = 0;
		this.windowHeight = innerHeight;

		// The heading stays in sight, so it goes in front of the boxes, on paper of its own.
		this.svg.append(this.heading);
		this.heading.prepend(addShape(this.heading, 'rect', {class: 'paper', width: '100%', height: this.top - 2}));
		this.overlay = addShape(this.heading, 'foreignObject', {id: 'overlay', width: '100%', height: '100%'});
		const controls = addControl(this.overlay, 'div', {id: 'controls'});
		this.matched = addControl(controls, 'output', {id: 'matched'});
		this.input = addControl(controls, 'input', {
			id: 'search', placeholder: 'Search ( / )', title: 'Text or a regular expression', spellcheck: false,
		});
		this.resetButton = addControl(controls, 'button', {id: 'reset', textContent: 'Reset', title: 'Esc'});
		this.tooltip = addControl(this.overlay, 'div', {id: 'tooltip', hidden: true});
		this.svg.removeAttribute('viewBox');
		setAttributes(this.svg, {class: 'live', width: '100%'});
	}

	listen() {
		this.boxes.addEventListener('click', event => {
			const box = this.drawn.get(event.target);
			if (box)
				this.go(box, this.input.value);
		});
		this.boxes.addEventListener('mousemove', event => this.showTooltip(event));
		this.boxes.addEventListener('mouseleave', () => this.tooltip.hidden = true);
		this.input.addEventListener('input', () => this.go(this.focus, this.input.value));
		this.resetButton.addEventListener('click', () => this.go(this.graph.root, ''));
		addEventListener('keydown', event => this.press(event));
		addEventListener('resize', () => this.fitWindow());
		addEventListener('scroll', () => this.pinHeading());
		addEventListener('hashchange', () => location.hash === this.fragment || this.followAddress());
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const asksToFind = event.key === 'f' && (event.ctrlKey || event.metaKey);
		if (event.key === 'Escape') {
			this.input.blur();
			this.go(this.graph.root, '');
		} else if (asksToFind || (event.key === '/' && event.target !== this.input)) {
			event.preventDefault();
			this.input.focus({preventScroll: true});
			this.input.select();
		}
	}

	/** The address holds the view, so that it can be reloaded and linked to. */
	followAddress() {
		const view = new URLSearchParams(location.hash.slice(1));
		const zoom = /^(\d+)\.(\d+)\.(\d+)(c?)$/.exec(view.get('zoom') || '');
		const box = zoom && {row: +zoom[1], first: +zoom[2], end: +zoom[3], crowd: zoom[4] === 'c'};
		this.fragment = location.hash;
		this.show(box && this.graph.has(box) ? box : this.graph.root, view.get('search') || '');
	}

	/** @type {(focus: Box, query: string) => void} */
	go(focus, query) {
		const zoom = `${focus.row}.${focus.first}.${focus.end}${focus.crowd ? 'c' : ''}`;
		this.fragment = `#${new URLSearchParams(query ? {zoom, search: query} : {zoom})}`;
		location.replace(this.fragment);
		this.show(focus, query);
	}

	/** @type {(focus: Box, query: string) => void} */
	show(focus, query) {
		const hasZoomed = focus !== this.focus;
		this.focus = focus;
		if (this.input.value !== query)
			this.input.value = query;
		if (query !== (this.search ? this.search.query : ''))
			this.search = query ? new Search(this.graph, query) : null;
		this.matched.value = this.search ? describeSearch(this.graph, this.search, focus) : '';
		this.svg.classList.toggle('searching', Boolean(this.search));
		this.resetButton.disabled = focus.row === 0 && !query;
		this.tooltip.hidden = true;
		this.draw();
		if (hasZoomed)
			this.revealFocus();
	}

	/** Scrolls until the box that is zoomed to, and as much as fits of what it holds, is in sight. */
	revealFocus() {
		const {reverse} = this.graph.settings, offset = (this.focus.row - 2) * ROW_HEIGHT;
		scrollTo(0, reverse ? offset : this.height - offset - innerHeight);
		this.pinHeading();
	}

	draw() {
		const {graph, focus} = this, width = Math.max(this.svg.clientWidth - 2 * MARGIN, 100);
		const scale = width / graph.breadth(focus.first, focus.end);
		const boxes = graph.layOut(focus, scale), shapes = document.createDocumentFragment();
		this.drawn.clear();
		for (const box of graph.ancestors(focus))
			this.drawBox(shapes, box, MARGIN, width).classList.add('ancestor');
		for (const box of boxes)
			this.drawBox(shapes, box, MARGIN + scale * graph.breadth(focus.first, box.first),
				scale * graph.breadth(box.first, box.end));
		this.boxes.replaceChildren(shapes);
		this.makeRoom((boxes[boxes.length - 1] || focus).row + 1);
	}

	/** @type {(shapes: Node, box: Box, x: number, width: number) => SVGElement} */
	drawBox(shapes, box, x, width) {
		const {graph, search} = this, caption = graph.caption(box);
		const y = ROW_HEIGHT * (graph.settings.reverse ? box.row : -1 - box.row);
		const mark = search &&
			(box.crowd ? search.reaches(box) && ' hides-match' : search.captions.has(caption) && ' match');
		const shape = addShape(shapes, 'rect', {
			class: `${graph.paint(box)} s${caption.shade}${mark || ''}`,
			x, y, width: width - (width > 4 ? 1 : 0.2), height: ROW_HEIGHT - 1,
		});
		const columns = Math.floor((width - 2 * TEXT_INSET) / COLUMN_WIDTH);
		if (columns >= 3 && !box.crowd)
			addShape(shapes, 'text', {x: x + TEXT_INSET, y: y + 12}).textContent = fitted(caption.name, columns);
		this.drawn.set(shape, box);
		return shape;
	}

	/**
	 * The page only ever grows, and scrolls by as much, so that rows stay put.
	 * @param {number} rows
	 */
	makeRoom(rows) {
		const {reverse} = this.graph.settings, growth = this.top + rows * ROW_HEIGHT + MARGIN - this.height;
		if (growth <= 0)
			return;
		this.height += growth;
		setAttributes(this.svg, {height: this.height});
		setAttributes(this.boxes, {transform: `translate(0 ${reverse ? this.top : this.height - MARGIN})`});
		if (!reverse)
			scrollBy(0, growth);
		this.pinHeading();
	}

	/** A graph that stands on its root keeps the root in sight when the window gets lower. */
	fitWindow() {
		if (!this.graph.settings.reverse)
			scrollBy(0, Math.max(0, this.windowHeight - innerHeight));
		this.windowHeight = innerHeight;
		this.draw();
	}

	pinHeading() {
		setAttributes(this.heading, {transform: `translate(0 ${scrollY})`});
		this.tooltip.hidden = true;
	}

	/** @param {MouseEvent} event */
	showTooltip({target, clientX, clientY}) {
		const {tooltip, graph} = this, box = this.drawn.get(target);
		tooltip.hidden = !box;
		if (!box)
			return;
		tooltip.replaceChildren();
		addControl(tooltip, 'b', {textContent: fitted(graph.caption(box).name, 600)});
		tooltip.append(describeBox(graph, box, this.focus).join('\n'));
		const fitsBelow = clientY + 20 + tooltip.offsetHeight < Math.min(innerHeight, this.height);
		tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, this.svg.clientWidth - tooltip.offsetWidth - 4))}px`;
		tooltip.style.top = `${Math.max(0, fitsBelow ? clientY + 20 : clientY - 12 - tooltip.offsetHeight)}px`;
	}
}

addEventListener('DOMContentLoaded', () => {
	const graph = new Graph(name => [...document.querySelectorAll(`metadata.${name}`)].flatMap(
		element => JSON.parse(element.textContent || '')));
	if (graph.breadth(0, graph.root.end) > 0) {
		const page = new Page(graph);
		page.listen();
		page.followAddress();
	}
});
