// What stays in sight in front of the boxes: the heading, the controls and the tooltip.

import {addControl, addShape, setAttributes} from './shapes.js';

export class Heading {
	/**
	 * Replaces the heading of the still picture by one of HTML, whose lines wrap in a narrow window.
	 * @param {Element} still
	 */
	constructor(still) {
		this.overlay = addShape(document.documentElement, 'foreignObject',
			{id: 'overlay', width: '100%', height: '100%'});
		this.banner = addControl(this.overlay, 'div', {id: 'banner'});
		const words = addControl(this.banner, 'div', {id: 'words'});
		for (const line of still.querySelectorAll(':scope > text')) {
			const textContent = line.getAttribute('aria-label') || line.textContent;
			addControl(words, 'p', {id: line.id, className: line.classList.value, textContent});
		}
		const legend = addControl(words, 'p', {id: 'legend'});
		for (const swatch of still.querySelectorAll('#legend rect')) {
			const key = addControl(legend, 'span', {}), size = {width: 11, height: 11};
			addShape(addShape(key, 'svg', size), 'rect', {class: swatch.classList.value, rx: 2, ...size});
			key.append(swatch.nextSibling?.textContent || '');
		}
		still.remove();

		const controls = addControl(this.banner, 'div', {id: 'controls'});
		this.input = addControl(controls, 'input', {
			id: 'search', placeholder: 'Search ( / )', title: 'A function, a module or a file', spellcheck: false,
		});
		this.resetButton = addControl(controls, 'button', {id: 'reset', textContent: 'Reset', title: 'Esc'});
		this.matched = addControl(controls, 'output', {id: 'matched'});
		this.tooltip = addControl(this.overlay, 'div', {id: 'tooltip', hidden: true});
	}

	get height() {
		return this.banner.offsetHeight;
	}

	/** Follows the window, which has scrolled. */
	pin() {
		setAttributes(this.overlay, {y: scrollY});
		this.tooltip.hidden = true;
	}

	/** @type {(event: MouseEvent, name: string, lines: string[]) => void} */
	showTooltip({clientX, clientY}, name, lines) {
		const {tooltip} = this, {clientWidth, clientHeight} = this.overlay;
		tooltip.hidden = false;
		tooltip.replaceChildren();
		addControl(tooltip, 'b', {textContent: name});
		tooltip.append(lines.join('\n'));
		const fitsBelow = clientY + 20 + tooltip.offsetHeight < Math.min(innerHeight, clientHeight);
		tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, clientWidth - tooltip.offsetWidth - 4))}px`;
		tooltip.style.top = `${Math.max(0, fitsBelow ? clientY + 20 : clientY - 12 - tooltip.offsetHeight)}px`;
	}
}
