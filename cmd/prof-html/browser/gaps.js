// Says how much of the selection lacks a whole stack, and what to do about that.

import {changeDetector} from '../../../libcommon/browser/cache.js';
import {spellShare} from '../../../libcommon/browser/quantity.js';
import {byId, element} from './dom.js';

/** A gap is known by a bit of enum sample_flag, or by the marker that its stacks end in. */
const GAPS = [
	{flag: 1, words: 'truncated', advice: 'Record with --deep if stacks are over 48 KB. The recorder says why.'},
	{flag: 4, words: 'lost', advice: 'Lower -F or --stack-size, or record to a file and not a slow pipe.'},
	{flag: 2, words: 'stitched', advice: 'The outer frames were read later than the inner ones.'},
	{marker: '[unsampled]', words: 'not sampled', advice: 'Raise -F if threads live for less than a period.'},
	{marker: '[short wait]', words: 'in short waits', advice: 'Root or CAP_PERFMON would show their stacks.'},
	{marker: '[kernel]', words: 'in the kernel', advice: 'Record as root for its stacks, or with --backend ptrace.'},
];

const NO_SAMPLES_ADVICE = 'CPU mode sees threads only while they run; try --mode wall.';

/** A gap that is smaller than this part of the selection keeps its advice folded away. */
const NOTABLE_GAP = 0.02;

/** @type {(selection: import('./selection.js').Selection) => number[]} */
function weighGaps({profile, members, weights, stacks: {functions, ends}}) {
	const markers = profile.functions.map(({name}) => GAPS.findIndex(({marker}) => marker === name));
	const sums = GAPS.map(() => 0);
	for (const stack of members) {
		const {flags} = profile.contextOf(stack), marked = markers[functions[ends[stack] - 1]];
		if (flags || marked >= 0)
			GAPS.forEach(({flag = 0}, i) => sums[i] += flags & flag || marked === i ? weights[stack] : 0);
	}
	return sums;
}

/** @type {(fact: string, advice: string, isNotable: boolean) => HTMLElement} */
function gapNotice(fact, advice, isNotable) {
	if (!advice)
		return element('p', {class: isNotable ? 'notable' : ''}, element('b', {}, fact));
	return element('details', isNotable ? {class: 'notable', open: ''} : {},
		element('summary', {}, fact), ` ${advice}`);
}

export class GapsPanel {
	/** @param {import('./explorer.js').Explorer} explorer */
	constructor(explorer) {
		this.explorer = explorer;
		this.hasChanged = changeDetector();
	}

	show() {
		const {profile, selection, view} = this.explorer, {importedFrom} = profile, whole = selection.total.weight;
		const {partial, hint, timed, wall, snapshot, unit} = profile.settings;
		if (!this.hasChanged(selection))
			return;
		// The advice is about prof-record's options, which did not make an import.
		const notices = weighGaps(selection).flatMap((weight, i) => !weight ? [] :
			gapNotice(`${spellShare(weight, whole)} ${GAPS[i].words}.`, importedFrom ? '' : GAPS[i].advice,
				weight >= NOTABLE_GAP * whole));
		const untimed = importedFrom ? `it was read from ${importedFrom}, without times` : 'some samples have no times';
		if (!timed && !snapshot && profile.weight > 0)
			notices.push(gapNotice(`The profile has no timeline: ${untimed}.`, '', false));
		if (partial)
			notices.push(gapNotice('[partial]', 'The input ended early; this is all that was whole.', true));
		if (hint)
			notices.push(gapNotice('No symbols:', `${hint}.`, true));
		if (profile.changes && (view.range || view.threads))
			notices.push(gapNotice('The base is whole.', 'A range or a thread narrows only the new profile.', true));
		if (profile.stackCount === 0)
			notices.push(gapNotice('No samples.', wall || importedFrom ? '' :
				unit === 'bytes' ? 'Lower --period.' : NO_SAMPLES_ADVICE, true));
		byId('gaps').replaceChildren(...notices);
	}
}
