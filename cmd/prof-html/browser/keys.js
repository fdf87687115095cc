// The keys that work anywhere on the page, and the buttons of its heading. body.html lists the keys for the reader.

import {byId, prefersDark, themeName} from './dom.js';
import {FIRST_VIEW} from './view.js';

/** @typedef {import('./explorer.js').Explorer} Explorer */

const KEYS_THAT_FOCUS = new Map([['/', 'search'], ['t', 'tracks'], ['g', 'graph'], ['l', 'functions'],
	['s', 'source']]);

const KEYS_THAT_CLICK = new Map([
	['1', 'top-down'], ['2', 'bottom-up'], ['3', 'time-order'], ['f', 'focus'], ['h', 'hide'], ['c', 'copy'],
	['z', 'magnify'], ['?', 'help'],
]);

/**
 * Undoes the search, or else the zoom, or else all that narrows the profile.
 * @param {Explorer} explorer
 */
function stepOut(explorer) {
	const {search, zoom, graph, sort, theme} = explorer.view;
	byId('search').blur();
	explorer.go(search ? {search: ''} : zoom ? {zoom: ''} : {...FIRST_VIEW, graph, sort, theme});
}

/** @param {Explorer} explorer */
export function listenToKeys(explorer) {
	const dialog = /** @type {HTMLDialogElement} */ (byId('keys'));
	byId('help').addEventListener('click', () => dialog.showModal());
	byId('theme').addEventListener('click', () => explorer.go({theme: themeName() === 'dark' ? 'light' : 'dark'}));
	prefersDark.addEventListener('change', () => explorer.show());
	addEventListener('keydown', event => {
		const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
		const focused = KEYS_THAT_FOCUS.get(event.key), clicked = KEYS_THAT_CLICK.get(event.key);
		if (dialog.open || event.ctrlKey || event.metaKey || event.altKey)
			return;
		if (event.key === 'Escape')
			stepOut(explorer);
		else if (focused && !isTyping)
			byId(focused).focus();
		else if (clicked && !isTyping)
			byId(clicked).click();
		else
			return;
		event.preventDefault();
	});
}
