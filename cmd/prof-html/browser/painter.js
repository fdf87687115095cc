// The colours of boxes, their legend, and the drawing of them.

import {changePaint} from '../../../libcommon/browser/change.js';
import {isMostlyBlocked} from '../../../libcommon/browser/cost.js';
import {fittedFunction} from '../../../libcommon/browser/names.js';
import {NONE} from '../../../libcommon/browser/tree.js';
import {element, palette, swatch} from './dom.js';

/**
 * @typedef {import('./explorer.js').Explorer} Explorer
 * @typedef {import('../../../libcommon/browser/tree.js').Box} Box
 */

export const BOX_HEIGHT = 20;
const BOX_FONT = '11.5px ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace';

const KIND_WORDS = new Map([
	['user', 'native'], ['inlined', 'inlined'], ['script', 'script'], ['jit', 'JIT'], ['kernel', 'kernel'],
	['runnable', 'waiting for a CPU'], ['blocked', 'blocked'], ['marker', 'not a function'],
]);

const CHANGE_WORDS = new Map([
	['gone', 'gone'], ['less3', 'less'], ['same', 'same'], ['more3', 'more'], ['new', 'new'], ['moved', 'moved'],
]);

/** @type {(kind: string) => string} */
export function kindInWords(kind) {
	return KIND_WORDS.get(kind) || kind;
}

/**
 * Whether the graph compares two profiles. The base has no part in the time order.
 * @param {Explorer} explorer
 */
export function showsChange({profile, view}) {
	return Boolean(profile.changes) && !(view.graph === 'time' && profile.settings.timed);
}

/** @type {(explorer: Explorer) => HTMLElement[]} */
export function legendOf(explorer) {
	const kinds = new Set(explorer.profile.functions.slice(1).map(({kind}) => kind));
	const keys = showsChange(explorer) ? [...CHANGE_WORDS] : [...KIND_WORDS].filter(([kind]) => kinds.has(kind));
	return keys.map(([paint, words]) => element('span', {}, swatch(paint), words));
}

/**
 * Native code has a shade for each module.
 * @type {(callee: import('./profile.js').Callee) => string}
 */
export function functionPaint({kind, shade}) {
	return kind === 'user' && shade % 3 ? `user${shade % 3}` : kind;
}

/** @type {(explorer: Explorer, box: Box) => string} */
function boxPaint(explorer, {callee, kind, look}) {
	if (callee === NONE)
		return kind;
	if (showsChange(explorer))
		return changePaint(look.base * explorer.selection.baseScale, look.weight, explorer.isInBoth(callee));
	return isMostlyBlocked(look) ? 'blocked' : functionPaint(explorer.profile.functions[callee]);
}

export class Painter {
	/**
	 * @param {Explorer} explorer
	 * @param {CanvasRenderingContext2D} pen
	 */
	constructor(explorer, pen) {
		this.explorer = explorer;
		this.pen = pen;
		this.colour = palette();
		this.matches = explorer.matches;
		this.marksWaits = !showsChange(explorer);
		pen.font = BOX_FONT;
		pen.textBaseline = 'middle';
		this.letterWidth = pen.measureText('m').width;
	}

	/** @type {(box: Box, y: number, isAncestor: boolean) => void} */
	drawBox(box, y, isAncestor) {
		const {pen, colour, matches, explorer} = this, {x, callee, look} = box;
		const width = box.width - (box.width > 3 ? 1 : 0), columns = Math.floor((width - 6) / this.letterWidth);
		const isMatch = matches && matches.marks(box);
		const paint = isMatch ? 'match' : boxPaint(explorer, box);
		pen.globalAlpha = isAncestor || (matches && (!isMatch || box.kind)) ? 0.4 : 1;
		pen.fillStyle = colour(paint);
		pen.fillRect(x, y, width, BOX_HEIGHT - 1);
		if (this.marksWaits && look.blocked && paint !== 'blocked' && !box.kind) {
			pen.fillStyle = colour('blocked-bar');
			pen.fillRect(x, y + BOX_HEIGHT - 4, width * look.blocked / look.weight, 3);
		}
		pen.globalAlpha = 1;
		if (columns >= 3) {
			const name = callee === NONE ? box.caption : explorer.profile.functions[callee].short;
			pen.fillStyle = colour(box.kind === 'crowd' ? 'faint' : 'text');
			pen.fillText(fittedFunction(name, columns), x + 4, y + BOX_HEIGHT / 2);
		}
	}

	/** @type {(box: Box, y: number, paint: string, thickness: number) => void} */
	outline({x, width}, y, paint, thickness) {
		const {pen} = this, inset = thickness / 2;
		pen.strokeStyle = this.colour(paint);
		pen.lineWidth = thickness;
		pen.strokeRect(x + inset, y + inset, Math.max(width - 1 - thickness, 0), BOX_HEIGHT - 1 - thickness);
	}
}
