// The keys that work anywhere on the page, and the buttons of its heading. body.html lists the keys for the reader.

import {byId, isTyping, prefersDark, themeName} from './dom.js';
import {FIRST_VIEW} from './view.js';

/** @typedef {import('./explorer.js').Explorer} Explorer */

const KEYS_THAT_FOCUS = new Map([['/', 'search'], ['t', 'tracks'], ['g', 'graph'], ['l', 'functions'],
	['s', 'source'], ['p', 'process']]);

const KEYS_THAT_CLICK = new Map([
	['1', 'top-down'], ['2', 'bottom-up'], ['3', 'time-order'], ['f', 'focus'], ['h', 'hide'], ['c', 'copy'],
	['z', 'magnify'], ['m', 'own'], ['?', 'help'],
]);

/**
 * Closes the menu or leaves the box that the reader is in. Otherwise it undoes the search, or else the zoom, or else
 * all that narrows the profile.
 * @type {(explorer: Explorer, event: KeyboardEvent) => void}
 */
function stepOut(explorer, event) {
	const {search, zoom, graph, sort, rank, theme} = explorer.view, target = /** @type {HTMLElement} */ (event.target);
	const menu = document.querySelector('#files[open] summary') || target.closest('#gaps [open] summary');
	if (menu instanceof HTMLElement) {
		menu.click();
		menu.focus();
	} else if (isTyping(event)) {
		target.closest('section')?.focus({preventScroll: true});
		explorer.go(target.matches('[type=search]') ? {[target.id]: ''} : {});
	} else {
		explorer.go(search ? {search: ''} : zoom ? {zoom: ''} : {...FIRST_VIEW, graph, sort, rank, theme});
	}
}

/** @param {Explorer} explorer */
export function listenToKeys(explorer) {
	const dialog = /** @type {HTMLDialogElement} */ (byId('keys'));
	byId('help').addEventListener('click', () => dialog.showModal());
	byId('theme').addEventListener('click', () => explorer.go({theme: themeName() === 'dark' ? 'light' : 'dark'}));
	prefersDark.addEventListener('change', () => explorer.show());
	addEventListener('keydown', event => {
		const focused = KEYS_THAT_FOCUS.get(event.key), clicked = KEYS_THAT_CLICK.get(event.key);
		if (dialog.open || event.ctrlKey || event.metaKey || event.altKey)
			return;
		if (event.key === 'Escape')
			stepOut(explorer, event);
		else if (focused && !isTyping(event))
			byId(focused).focus();
		else if (clicked && !isTyping(event))
			byId(clicked)?.click();
		else
			return;
		event.preventDefault();
	});
}
