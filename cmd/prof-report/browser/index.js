// Ties the tables to the flame graph. Without this the links still lead to the graphs.
'use strict';

/** @type {(selector: string) => any[]} */
const all = selector => [...document.querySelectorAll(selector)];

/** @type {(choices: Element[], isShown: (choice: any) => boolean) => void} */
function markShown(choices, isShown) {
	for (const choice of choices)
		choice.classList.toggle('shown', isShown(choice));
}

/** @param {HTMLAnchorElement} link */
function showGraph(link) {
	markShown(all('nav [target]'), tab => tab.pathname === link.pathname);
	all('#alone')[0].href = link.href;
	all('#graphs')[0].scrollIntoView({block: 'nearest'});
}

/** @param {HTMLButtonElement} button its value is the column to sort by */
function sortFunctions(button) {
	/** @type {(row: HTMLTableRowElement) => number} */
	const share = row => parseFloat(row.cells[+button.value].style.getPropertyValue('--share'));
	const rows = all('#functions tbody tr').sort((left, right) => share(right) - share(left));
	all('#functions tbody')[0].append(...rows);
	markShown(all('#functions button'), other => other === button);
}

addEventListener('DOMContentLoaded', () => {
	for (const link of all('#functions a')) {
		link.title = link.textContent;
		link.hash = new URLSearchParams({search: `^${link.textContent.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}$`});
	}
	for (const link of all('a[target]'))
		link.addEventListener('click', () => showGraph(link));
	for (const button of all('#functions button'))
		button.addEventListener('click', () => sortFunctions(button));
});

// A page that was opened as a file may not look into its frame, so the graph tells its height.
addEventListener('message', ({source, data}) => {
	const [frame] = all('iframe');
	if (source === frame?.contentWindow)
		frame.style.height = `${Number(data.flameHeight)}px`;
});
