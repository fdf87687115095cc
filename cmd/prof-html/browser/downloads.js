// The menu of files that lie beside the page. A page may have been passed on without them.

import {element} from './dom.js';

/**
 * A script may not read a local file, but it is told whether one could be preloaded. Nothing in it is run.
 * @type {(address: string) => Promise<boolean>}
 */
function isThere(address) {
	if (location.protocol !== 'file:')
		return fetch(address, {method: 'HEAD'}).then(({ok}) => ok, () => false);
	return new Promise(answer => {
		const probe = element('link', {rel: 'preload', as: 'style', href: address});
		probe.addEventListener('load', () => answer(true));
		probe.addEventListener('error', () => answer(false));
		document.head.append(probe);
	});
}

/** @param {HTMLAnchorElement} link */
async function checkLink(link) {
	if (!await isThere(link.href))
		link.replaceWith(element('s', {}, link.text), ' (not beside this page)');
	link.classList.add('checked');
}

export function listenToDownloads() {
	const menu = /** @type {HTMLDetailsElement | null} */ (document.getElementById('files'));
	if (!menu)
		return;
	menu.addEventListener('toggle', () => menu.querySelectorAll('a').forEach(checkLink), {once: true});
	addEventListener('pointerdown', ({target}) => menu.open &&= menu.contains(/** @type {Node} */ (target)));
}
