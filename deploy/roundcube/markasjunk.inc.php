<?php

// Copy to plugins/markasjunk/config.inc.php, and add 'markasjunk' to $config['plugins'].

// Dovecot reports the move itself, so a driver would only report it twice.
$config['markasjunk_learning_driver'] = null;

// Both buttons must move the message, and the first must name your Junk folder.
$config['markasjunk_spam_mbox'] = 'Junk';
$config['markasjunk_ham_mbox'] = 'INBOX';

// Keep the "Not junk" button: it is how false positives are reported.
$config['markasjunk_spam_only'] = false;
