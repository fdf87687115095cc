// Reads the profile out of the page, and sets the panels up.

import {showChanges} from './changes.js';
import {unpackColumns} from './columns.js';
import {DetailsPanel} from './details.js';
import {byId} from './dom.js';
import {listenToDownloads} from './downloads.js';
import {Explorer} from './explorer.js';
import {FiltersPanel} from './filters.js';
import {GapsPanel} from './gaps.js';
import {GraphPanel} from './graph.js';
import {listenToKeys} from './keys.js';
import {Profile} from './profile.js';
import {RulerPanel} from './ruler.js';
import {listenToSplitters} from './splitters.js';
import {TablePanel} from './table.js';
import {TracksPanel} from './tracks.js';
import {WaitsPanel} from './waits.js';

async function openPage() {
	const data = JSON.parse(byId('data').textContent || '');
	const explorer = new Explorer(new Profile(data, await unpackColumns(data.columns)));
	document.body.classList.add('live');
	showChanges(explorer);
	// Those that can change the room that is left come before those that fill it.
	explorer.panels = [
		GapsPanel, FiltersPanel, TracksPanel, RulerPanel, WaitsPanel, DetailsPanel, TablePanel, GraphPanel,
	].map(Panel => new Panel(explorer));
	listenToKeys(explorer);
	listenToSplitters();
	listenToDownloads();
	explorer.show();
}

openPage();
