# Where corpora are, how to get them, and what the published sets hold.

# Searched after EMOFACTOR_CORPORA and before the download cache. Relative folders start at the checkout.
corpus_folders: [../shared/corpora]

# reader: a module of emofactor.corpora. packaged: whether its licence lets a packaged model be trained on it.
# women: a pattern that the names of its female speakers match.
corpora:
  emodb:
    title: EMO-DB
    credit: Burkhardt, Paeschke, Rolfes, Sendlmeier and Weiss, Interspeech 2005 (CC0 or CC BY 4.0, by distributor)
    reader: emodb
    language: de
    packaged: true
    also_named: [emo-db]
    url: https://zenodo.org/records/7447302/files/emodb.zip
    bytes: 39981818
    md5: 9d21362dbc5676ef3ab4745d83ced0db
    obtain: ""
    recordings: {angry: 127, bored: 81, disgusted: 46, fearful: 69, happy: 71, neutral: 79, sad: 62}
    seconds: 1487.0   # 0 if not known
  ravdess:
    title: RAVDESS
    credit: Livingstone and Russo, PLoS ONE 2018 (CC BY-NC-SA 4.0)
    reader: ravdess
    language: en
    packaged: false
    women: "[02468]$"
    also_named: [Audio_Speech_Actors_01-24]
    url: https://zenodo.org/record/1188976/files/Audio_Speech_Actors_01-24.zip
    bytes: 208468073
    md5: bc696df654c87fed845eb13823edef8a
    obtain: ""
    recordings: {angry: 192, calm: 192, disgusted: 192, fearful: 192, happy: 192, neutral: 96, sad: 192, surprised: 192}
    seconds: 5329.0
  iemocap:
    title: IEMOCAP
    credit: Busso et al., Language Resources and Evaluation 2008 (signed licence)
    reader: iemocap
    language: en
    packaged: false
    also_named: [IEMOCAP_full_release]
    url: ""
    bytes: 0
    md5: ""
    obtain: Request IEMOCAP from the SAIL laboratory of the University of Southern California
    recordings: {angry: 1103, happy: 1636, neutral: 1708, sad: 1084}
    seconds: 0.0
  jtes:
    like: iemocap
    title: JTES
    credit: Japanese Twitter-based Emotional Speech (on request)
    reader: jtes
    language: ja
    packaged: false
    also_named: [jtes_v1.1]
    obtain: Request JTES from its authors
    recordings: {angry: 5000, happy: 5000, neutral: 5000, sad: 5000}
  jvnv:
    title: JVNV
    credit: JVNV, Japanese emotional speech with verbal content and nonverbal expressions (CC BY-SA 4.0)
    reader: jvnv
    language: ja
    packaged: false
    also_named: [jvnv_v1]
    url: https://ss-takashi.sakura.ne.jp/corpus/jvnv/jvnv_ver1.zip
    bytes: 1778635432
    md5: ""   # none is published: the size and the zip file's own checksums are checked
    obtain: ""
    recordings: {angry: 249, disgusted: 258, fearful: 265, happy: 280, sad: 257, surprised: 306}
    seconds: 0.0
  cremad:
    title: CREMA-D
    credit: Cao, Cooper, Keutmann, Gur, Nenkova and Verma, IEEE Transactions on Affective Computing 2014 (ODbL 1.0)
    reader: cremad
    language: en
    packaged: true
    also_named: [crema-d, crema_d, crema]
    url: ""
    bytes: 0
    md5: ""
    obtain: Clone https://github.com/CheyneyComputerScience/CREMA-D with Git LFS
    # Without its seven faulty recordings.
    recordings: {angry: 1270, disgusted: 1270, fearful: 1270, happy: 1270, neutral: 1086, sad: 1269}
    seconds: 0.0
  banglaser:
    like: cremad
    title: BanglaSER
    credit: Das, Islam, Ahmed, Islam, Shatabda and Islam, Data in Brief 2022 (CC BY 4.0, by second-hand sources)
    reader: banglaser
    language: bn
    also_named: []
    obtain: Download BanglaSER from Mendeley Data
    recordings: {angry: 306, happy: 306, neutral: 243, sad: 306, surprised: 306}
  ased:
    title: ASED
    credit: Retta, Almekhlafi, Sutcliffe, Mhamed, Ali and Feng, ACM TALLIP 2022 (no licence stated)
    reader: listed
    language: am
    packaged: false
    also_named: [ASED_V1]
    url: ""
    bytes: 0
    md5: ""
    obtain: Get ASED from its authors, add a list.csv (path, speaker, emotion)
    recordings: {angry: 486, fearful: 510, happy: 486, neutral: 522, sad: 470}
    seconds: 0.0
  turev:
    like: ased
    title: TurEV-DB
    credit: Canpolat, Ormanoğlu and Zeyrek 2020 (CC BY-NC-ND 4.0)
    language: tr
    also_named: [TurEV-DB]
    obtain: Get TurEV-DB from its authors, add a list.csv (path, speaker, emotion) with calm as neutral
    recordings: {angry: 487, happy: 357, neutral: 408, sad: 483}
  urdu:
    like: ased
    title: URDU
    credit: Latif, Qayyum, Usman and Qadir 2018 (research only)
    language: ur
    women: ^SF
    also_named: [URDU-Dataset]
    obtain: Get the URDU corpus from its authors, add a list.csv (path, speaker, emotion)
    recordings: {angry: 100, happy: 100, neutral: 100, sad: 100}
  emotiontts:
    like: ased
    title: EmotionTTS Open DB
    credit: KAIST and Selvas AI (research only)
    language: ko
    also_named: [emotiontts_open_db]
    obtain: Get the public sample of EmotionTTS Open DB from its authors, add a list.csv (path, speaker, emotion)
    recordings: {angry: 75, happy: 75, neutral: 75, sad: 75}
  nemo:
    like: ased
    title: nEMO
    credit: Christop, LREC-COLING 2024 (CC BY-NC-SA 4.0)
    language: pl
    also_named: [nEMO]
    obtain: Get nEMO from its author, add a list.csv (path, speaker, emotion)
    recordings: {}
  coraa:
    like: ased
    title: CORAA SER
    credit: Marcacini et al. 2022, from C-ORAL-BRASIL I (research only)
    language: pt
    also_named: []
    obtain: Get CORAA SER 1.0 from its authors, add a list.csv (path, speaker, emotion) with neutral and non-neutral
    recordings: {}
  commonvoice:
    title: Common Voice
    credit: Ardila et al., LREC 2020 (CC0)
    reader: commonvoice
    language: ""
    packaged: true
    also_named: [common_voice]
    url: ""
    bytes: 0
    md5: ""
    obtain: Download German, English and Japanese from Mozilla Common Voice
    recordings: {}
    seconds: 0.0
  librispeech:
    like: commonvoice
    title: LibriSpeech
    credit: Panayotov, Chen, Povey and Khudanpur, ICASSP 2015 (CC BY 4.0)
    reader: librispeech
    language: en
    packaged: true
    also_named: []
    obtain: Download https://www.openslr.org/resources/12/train-clean-100.tar.gz
  talk:
    like: commonvoice
    title: Meetings and a bank call
    credit: AMI (Carletta et al. 2005, CC BY 4.0); Harper Valley Bank (Gridspace and Stanford 2020, Apache 2.0)
    reader: turns
    language: en
    also_named: []
    obtain: Gather ordinary conversation, with an .rttm file of speaker turns beside each recording
  sounds:
    like: commonvoice
    title: Sounds that are not speech
    credit: ESC-10 (Piczak 2015, CC BY 3.0); music by Brahms (public domain), Kevin MacLeod and sorohanro (CC BY)
    reader: sounds
    also_named: []
    obtain: Gather everyday sounds and music without speech, such as ESC-10
