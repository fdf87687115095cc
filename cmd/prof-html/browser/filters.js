// The bar that shows what is selected and how much that is, and has the states, the labels and the search.

import {fitted} from '../../../libcommon/browser/names.js';
import {spellShare} from '../../../libcommon/browser/quantity.js';
import {button, byId, element, swatch} from './dom.js';
import {changeDetector} from './explorer.js';
import {NONE} from './profile.js';
import {noCost} from './selection.js';
import {toggled, valuesOf} from './view.js';

/**
 * @typedef {import('./explorer.js').Explorer} Explorer
 * @typedef {import('./profile.js').Context} Context
 */

/** A label's menu offers only the heaviest of its values. */
const MAX_LABEL_VALUES = 500;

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
		...values.slice(0, MAX_LABEL_VALUES).map(([value, weight]) =>
			element('option', {value: `${key}=${value}`}, `${key}: ${fitted(value, 60)} (${profile.spell(weight)})`)));
	const others = wantedLabels.filter(label => !label.startsWith(`${key}=`));
	menu.value = wantedLabels.find(label => !others.includes(label)) || '';
	menu.addEventListener('change', () => explorer.go({label: [...others, menu.value].filter(Boolean).join('\n')}));
	return menu;
}

/**
 * A button for each condition, which drops it.
 * @type {(explorer: Explorer) => HTMLElement[]}
 */
function conditionButtons(explorer) {
	const {profile, selection: {range, tracks, focus}, view} = explorer;
	/** @type {(text: string, undo: Partial<import('./view.js').View>) => HTMLElement} */
	const condition = (text, undo) =>
		button({class: 'condition', title: `${text}\nClick to undo`}, () => explorer.go(undo), fitted(text, 44));
	const first = profile.tracks[tracks[0]], buttons = [];
	if (view.range)
		buttons.push(condition(`${range.from / 1e6} to ${range.to / 1e6} s`, {range: '', span: ''}));
	if (view.threads && first) {
		const isProcess = profile.tracks.every((it, i) => (it.process === first.process) === tracks.includes(i));
		const name = tracks.length > 1 ? `${tracks.length} threads` : first.name;
		buttons.push(condition((isProcess && first.process.command) || name, {threads: ''}));
	}
	if (focus !== NONE)
		buttons.push(condition(`focus: ${profile.functions[focus].short}`, {focus: '', zoom: ''}));
	return [
		...buttons,
		...valuesOf(view.label).map(label => condition(label, {label: toggled(view.label, label)})),
		...valuesOf(view.hide).map(key => condition(`hidden: ${key}`, {hide: toggled(view.hide, key)})),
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
		this.search.addEventListener('input', () => {
			const changes = {search: this.search.value, select: ''};
			explorer[explorer.view.search ? 'adjust' : 'go'](changes);
		});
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
			...stateButtons(explorer), ...this.labelKeys.map(key => labelMenu(explorer, key)),
				...conditionButtons(explorer));
	}
}
