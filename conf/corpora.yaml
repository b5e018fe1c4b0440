# Where corpora are, how to get them, and what the published sets hold.

# Searched after EMOFACTOR_CORPORA and before the download cache. Relative folders start at the checkout.
corpus_folders: [../shared/corpora]

corpora:
  emodb:
    title: EMO-DB
    credit: Burkhardt, Paeschke, Rolfes, Sendlmeier and Weiss, Interspeech 2005 (CC0 or CC BY 4.0, by distributor)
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
    also_named: [jtes_v1.1]
    obtain: Request JTES from its authors
    recordings: {angry: 5000, happy: 5000, neutral: 5000, sad: 5000}
  jvnv:
    title: JVNV
    credit: JVNV, Japanese emotional speech with verbal content and nonverbal expressions (CC BY-SA 4.0)
    also_named: [jvnv_v1]
    url: https://ss-takashi.sakura.ne.jp/corpus/jvnv/jvnv_ver1.zip
    bytes: 1778635432
    md5: ""   # none is published: the size and the zip file's own checksums are checked
    obtain: ""
    recordings: {angry: 249, disgusted: 258, fearful: 265, happy: 280, sad: 257, surprised: 306}
    seconds: 0.0
  commonvoice:
    title: Common Voice
    credit: Ardila et al., LREC 2020 (CC0)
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
    also_named: []
    obtain: Download https://www.openslr.org/resources/12/train-clean-100.tar.gz
