// What prof-diff says of the two profiles. It is about the whole of both, whatever is selected.

import {NONE} from '../../../libcommon/browser/tree.js';
import {nameCell} from './cells.js';
import {button, byId, element} from './dom.js';

/** @param {import('./explorer.js').Explorer} explorer */
export function showChanges(explorer) {
	const {changes, functions} = explorer.profile;
	if (!changes)
		return;
	byId('changes').hidden = false;
	byId('verdict').textContent = changes.headline;
	byId('findings').replaceChildren(...changes.rows.map(({cells, path, callee}) => {
		const [finding, effect, interval, before, after, metric, subject] = cells;
		return button(
			{class: finding},
			() => explorer.go({select: callee === NONE ? '' : functions[callee].key}),
			element('span', {class: 'row'},
				element('span', {class: 'finding'}, finding), element('span', {class: 'effect'}, effect),
				callee === NONE ? element('span', {class: 'function'}, subject) : nameCell(functions[callee])),
			element('span', {class: 'amount'},
				[`${metric} ${before} → ${after}`, interval && `interval ${interval}`, path && `under ${path}`]
					.filter(Boolean).join(', ')));
	}), ...changes.notes.map(note => element('p', {class: 'problem'}, note)));
}
