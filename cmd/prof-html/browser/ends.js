// The two boxes into which the ends of a range are typed.

import {byId} from './dom.js';
import {parseTime, spellRange} from './view.js';

/** @typedef {import('./view.js').TimeRange} TimeRange */

export class RangeBoxes {
	/** @param {import('./explorer.js').Explorer} explorer */
	constructor(explorer) {
		this.explorer = explorer;
		this.inputs = ['from', 'to'].map(id => /** @type {HTMLInputElement} */ (byId(id)));
		for (const input of this.inputs) {
			input.addEventListener('change', () => this.submit());
			input.addEventListener('keydown', ({key}) => key === 'Escape' && this.fill(explorer.selection.range));
		}
	}

	/**
	 * The range that has been typed, or what is wrong with it.
	 * @returns {TimeRange | string}
	 */
	read() {
		const {whole} = this.explorer.profile, texts = this.inputs.map(({value}) => value.trim());
		const [from, to] = texts.map((text, i) => text ? parseTime(text) : [whole.from, whole.to][i]);
		if (isNaN(from) || isNaN(to))
			return `“${texts[isNaN(from) ? 0 : 1]}” is not a time such as 1.5, 500ms or 1m30s.`;
		if (from >= whole.to || to <= whole.from)
			return `The samples lie between ${whole.from / 1e6} and ${whole.to / 1e6} s.`;
		return from < to ? {from, to} : 'The end must come after the start.';
	}

	/** What makes no range yet stays as it was typed, since the other box may be next. */
	submit() {
		const {explorer} = this, range = this.read();
		if (typeof range === 'string') {
			byId('range-problem').textContent = range;
		} else {
			explorer.go({range: spellRange(range, explorer.profile.whole)});
			this.fill(explorer.selection.range);
		}
	}

	/** @param {TimeRange} range */
	fill({from, to}) {
		const {whole} = this.explorer.profile;
		[from <= whole.from ? '' : String(from / 1e6), to >= whole.to ? '' : String(to / 1e6)].forEach((text, i) => {
			// To set a text again would unselect it, just after Tab has selected it.
			if (this.inputs[i].value !== text)
				this.inputs[i].value = text;
		});
		byId('range-problem').textContent = '';
	}
}
