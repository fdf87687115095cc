// The bar that shows what is selected and how much that is, and has the states, the labels and the search.

import {valuesOf} from '../../../libcommon/browser/address.js';
import {changeDetector} from '../../../libcommon/browser/cache.js';
import {noCost} from '../../../libcommon/browser/cost.js';
import {fitted} from '../../../libcommon/browser/names.js';
import {spellShare} from '../../../libcommon/browser/quantity.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {button, byId, element, swatch} from './dom.js';
import {baseName, moduleOf} from './profile.js';
import {toggled} from './view.js';

/**
 * @typedef {import('./explorer.js').Explorer} Explorer
 * @typedef {import('./profile.js').Context} Context
 */

/** A menu offers only the heaviest of its values. */
const MAX_MENU_VALUES = 500;

/**
 * Weights by a property of contexts, heaviest first.
 * @type {(explorer: Explorer, valueOf: (context: Context) => string | undefined) => [string, number][]}
 */
function weighValues({profile, selection}, valueOf) {
	const weights = new Map();
	profile.contexts.forEach((context, i) => {
		const value = valueOf(context);
		if (value !== undefined)
			weights.set(value, (weights.get(value) || 0) + selection.contextWeights[i]);
	});
	return [...weights].sort(([, left], [, right]) => right - left);
}

/** @type {(explorer: Explorer) => HTMLElement[]} */
function stateButtons(explorer) {
	const {profile, selection, view} = explorer;
	const weights = new Map(weighValues(explorer, it => selection.hasWantedLabels(it) ? it.state : undefined));
	const paints = [['running', 'running-bar'], ['runnable', 'runnable-bar'], ['blocked', 'blocked']];
	const present = paints.filter(([state]) => profile.contexts.some(context => context.state === state));
	return present.length < 2 ? [] : present.map(([state, paint]) => button(
		{'data-key': state, 'aria-pressed': selection.wantedStates.includes(state), title: `Keep what is ${state}`},
		() => explorer.go({state: toggled(view.state, state)}),
		swatch(paint), `${state} `, element('span', {class: 'amount'}, profile.spell(weights.get(state) || 0))));
}

/** @type {(explorer: Explorer, key: string) => HTMLElement} */
function labelMenu(explorer, key) {
	const {profile, selection} = explorer, {wantedLabels} = selection;
	const values = weighValues(explorer, context =>
		selection.hasWantedState(context) && selection.hasWantedLabels(context, key) ? context.labels.get(key) :
			undefined);
	const menu = element('select', {'data-key': `label ${key}`, 'aria-label': `Label ${key}`},
		element('option', {value: ''}, `${key}: any`),
		...values.slice(0, MAX_MENU_VALUES).map(([value, weight]) =>
			element('option', {value: `${key}=${value}`}, `${key}: ${fitted(value, 60)} (${profile.spell(weight)})`)));
	const others = wantedLabels.filter(label => !label.startsWith(`${key}=`));
	menu.value = wantedLabels.find(label => !others.includes(label)) || '';
	menu.addEventListener('change', () => explorer.go({label: [...others, menu.value].filter(Boolean).join('\n')}));
	return menu;
}

/**
 * The switch for own code, unless all code is of one kind.
 * @type {(explorer: Explorer) => HTMLElement[]}
 */
function ownCodeButtons(explorer) {
	const {profile: {functions, isOwnCode}, selection: {focus}, view} = explorer;
	const hasForeignCode = functions.some(({key, kind}, callee) => key && kind !== 'marker' && !isOwnCode[callee]);
	const title = 'Keep only the program’s own functions, each charged with the libraries and the kernel below it (m)';
	return !view.own && !(hasForeignCode && isOwnCode.includes(1)) ? [] : [button(
		{id: 'own', 'data-key': 'own', 'aria-pressed': view.own !== '', title},
		() => explorer.go({own: view.own ? '' : 'on', zoom: '', focus: isOwnCode[focus] ? view.focus : ''}),
		'Own code')];
}

/**
 * Offers the modules and scripts of the selection, by their own cost.
 * @type {(explorer: Explorer) => HTMLElement[]}
 */
function moduleMenus(explorer) {
	const {profile, tallies, selection: {focus}, view} = explorer, hidden = ['', ...valuesOf(view.without)];
	/** @type {Map<string, number>} */
	const weights = new Map();
	for (const [callee, {self}] of tallies) {
		const path = moduleOf(profile.functions[callee]);
		if (!hidden.includes(path))
			weights.set(path, (weights.get(path) || 0) + self.weight);
	}
	const menu = element('select', {id: 'modules', 'data-key': 'modules', 'aria-label': 'Hide a module or a script'},
		element('option', {value: ''}, 'Hide a module'),
		...[...weights].sort(([, left], [, right]) => right - left).slice(0, MAX_MENU_VALUES).map(([path, weight]) =>
			element('option', {value: path, title: path}, `${baseName(path)} (${profile.spell(weight)})`)));
	menu.addEventListener('change', () => explorer.go({
		without: toggled(view.without, menu.value), zoom: '',
		focus: focus !== NONE && moduleOf(profile.functions[focus]) !== menu.value ? view.focus : '',
	}));
	return weights.size > 1 ? [menu] : [];
}

/** @type {(selection: import('./selection.js').Selection) => string} */
function describeTracks({profile, tracks}) {
	const chosen = new Set(tracks), processes = new Set(tracks.map(track => profile.tracks[track].process));
	const [{program, pid}] = processes, first = profile.tracks[tracks[0]];
	if (profile.tracks.some(({process}, track) => processes.has(process) && !chosen.has(track)))
		return tracks.length > 1 ? `${tracks.length} ${first.isTask ? 'tasks' : 'threads'}` :
			`${first.name} ${first.tid < 0 ? '' : first.tid}`;
	if (processes.size === 1)
		return `${baseName(program) || first.name} ${pid < 0 ? '' : pid}`;
	const isProgram = [...processes].every(process => process.program === program);
	return `${processes.size} processes${isProgram ? ` of ${baseName(program)}` : ''}`;
}

/**
 * A button for each condition, which drops it.
 * @type {(explorer: Explorer) => HTMLElement[]}
 */
function conditionButtons(explorer) {
	const {profile, selection, view} = explorer, {range, tracks, focus} = selection;
	/** @type {(text: string, undo: Partial<import('./view.js').View>) => HTMLElement} */
	const condition = (text, undo) =>
		button({class: 'condition', title: `${text}\nClick to undo`}, () => explorer.go(undo), fitted(text, 44));
	const buttons = [];
	if (view.range && profile.settings.timed)
		buttons.push(condition(`${range.from / 1e6} to ${range.to / 1e6} s`, {range: '', span: ''}));
	if (view.threads && tracks.length > 0)
		buttons.push(condition(describeTracks(selection), {threads: ''}));
	if (focus !== NONE)
		buttons.push(condition(`focus: ${profile.functions[focus].short}`, {focus: '', zoom: ''}));
	return [
		...buttons,
		...valuesOf(view.label).map(label => condition(label, {label: toggled(view.label, label)})),
		...valuesOf(view.hide).map(key => condition(`hidden: ${key}`, {hide: toggled(view.hide, key)})),
		...valuesOf(view.without).map(path =>
			condition(`hidden: ${baseName(path)}`, {without: toggled(view.without, path), zoom: ''})),
	];
}

/** @type {(explorer: Explorer) => string} */
function describeMatches({profile, selection, matches}) {
	if (!matches)
		return '';
	const found = noCost(), {members} = selection;
	for (let i = 0; i < members.length; i++)
		if (matches.stacks[members[i]])
			selection.addStack(found, members[i]);
	const after = `${spellShare(found.weight, selection.total.weight)} (${profile.spell(found.weight)})`;
	if (!found.weight && !found.base)
		return 'No match';
	return profile.changes ? `${spellShare(found.base, selection.total.base)} → ${after}` : after;
}

export class FiltersPanel {
	/** @param {Explorer} explorer */
	constructor(explorer) {
		this.explorer = explorer;
		this.labelKeys = [...new Set(explorer.profile.contexts.flatMap(({labels}) => [...labels.keys()]))].sort();
		this.search = /** @type {HTMLInputElement} */ (byId('search'));
		this.hasNewSelection = changeDetector();
		this.hasNewMatches = changeDetector();
		this.search.addEventListener('input', () => explorer.type('search', this.search.value, {select: ''}));
		this.search.addEventListener('keydown', ({key}) => key === 'Enter' && byId('functions').focus());
	}

	show() {
		const {explorer} = this, {profile, selection, matches, view} = explorer, {total} = selection;
		if (this.search.value !== view.search)
			this.search.value = view.search;
		if (this.hasNewMatches(selection, matches))
			byId('matched').textContent = describeMatches(explorer);
		if (!this.hasNewSelection(selection))
			return;
		const share = total.weight < profile.weight ? `, ${spellShare(total.weight, profile.weight)} of all` : '';
		const before = profile.changes ? `${profile.spell(total.base)} → ` : '';
		byId('conditions').replaceChildren(
			element('output', {id: 'total', 'data-weight': total.weight, 'data-count': total.count},
				`${before}${profile.spellCost(total)}${share}`),
			...ownCodeButtons(explorer), ...moduleMenus(explorer), ...stateButtons(explorer),
			...this.labelKeys.map(key => labelMenu(explorer, key)), ...conditionButtons(explorer));
	}
}
