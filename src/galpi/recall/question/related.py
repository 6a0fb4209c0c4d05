"""Everyday words that a question uses for what was said in other words: "pet" for "dog"."""

from functools import cache

from galpi.recall.text.terms import terms_of
from galpi.text.words import is_hangul

# Each word before a colon also looks for the others on its line. Those after it look for nothing.
_GROUPS = """
pet animal: dog cat puppy kitten pup turtle snake hamster rabbit parrot
dog puppy pup; cat kitten kitty; kid child: son daughter baby; mom mother mum; dad father
parent: mom mother dad father; sibling: brother sister; grandma grandmother; grandpa grandfather
family relative: mom mother dad father brother sister aunt uncle cousin grandma kid
spouse partner: wife husband girlfriend boyfriend; married marriage wedding: wife husband
live reside address: moved relocated apartment; house home apartment
job career occupation profession employer: work company hired position; work: job joined hired
study degree major: university college graduated; school college university; class course lesson workshop
buy purchase: got ordered; cost price spend pay; salary income earn; refund reimburse
trip travel vacation visit; car vehicle: drive truck; phone mobile: iphone galaxy; laptop computer: macbook
movie film; book novel read; song music: band album; photo picture pic; painting art: drawing
instrument: guitar piano violin drums; hobby pastime: enjoy passion fun
sport: basketball football soccer tennis baseball golf surfing; exercise workout fitness: gym running yoga
food meal dish eat: recipe cook; dinner lunch restaurant recipe snack: allergic vegetarian vegan
drink beverage: coffee tea wine beer; dessert: cake cookies pie
health illness sick medical: doctor hospital diagnosed pain; injury hurt; doctor physician
medicine medication: pill prescribed; birthday born; age: old born; name: called
favorite favourite fave: love; start begin; finish complete; deadline due; meeting appointment
bug error: exception crash; deploy release launch; database db: postgres postgresql mysql sqlite mongodb
country abroad: america canada mexico brazil england uk ireland france spain italy germany japan china india
city: london paris rome tokyo seoul york chicago boston seattle miami; place location: park beach trip visit
color colour: red blue green yellow black white purple pink; language: english spanish french german korean
outdoor: hiking camping fishing climbing biking; event: festival party concert conference fair ceremony
relationship: dating single married partner; feel emotion: happy sad proud excited grateful scared stressed
stress: relax unwind calm; money financial: afford savings loan; education: school college degree
problem challenge difficulty setback: tough struggle issue; goal plan dream: hope want; inspire motivate
advice tip suggest recommend; achievement accomplishment: won award finished; tv: show series watch
clothes clothing wear: shirt dress jacket shoes; volunteer charity donate; business: store shop startup
childhood: kid young; friend buddy pal; gift present; competition tournament contest
반려 애완 동물: 강아지 고양이 햄스터 키우 키워; 강아지 반려견; 고양이 반려묘
엄마 어머니 어머님; 아빠 아버지 아버님; 부모: 엄마 어머니 아빠 아버지; 아내 와이프 배우자; 남편 신랑 배우자
아이 자녀 애들: 아들 딸 첫째 둘째; 형제 남매: 동생 언니 누나 오빠; 친척: 이모 고모 삼촌 사촌 조카
가족 식구: 엄마 어머니 아빠 아버지 동생 아내 남편; 애인 연인: 여자친구 남자친구; 상사: 팀장 부장
주소 거주 사는 살아 살고 살지 동네: 이사 아파트; 집: 이사; 회사 직장 직업 근무: 이직 입사 다니 일해
학교 대학 전공: 졸업 학과; 수업 강의 강좌 학원: 배우; 시험 자격증: 합격 점수; 공부 학습 스터디
구매 구입 주문 산 샀: 결제; 가격 비용 금액 요금 값 돈: 만원 결제; 월급 급여 연봉; 환불 반품: 취소
할인 깎아 감면: 쿠폰; 적립 포인트 마일리지; 계좌 통장: 은행; 저축 적금 예금; 대출 빚: 이자; 월세 집세 임대료
택배 배송 배달 소포; 여행 휴가: 출장 다녀; 숙소 호텔 펜션; 비행기 항공; 자동차 차량 차: 운전
휴대폰 핸드폰 스마트폰 폰: 아이폰 갤럭시; 노트북 컴퓨터: 맥북; 전화 통화 연락처; 메일 이메일
인터넷 와이파이: 공유기; 화면 액정 모니터; 수리 고치 고쳐 고친 고쳤: 고장; 비밀번호 비번 암호 패스워드
운동: 헬스 요가 필라테스 수영 달리기 러닝 등산; 취미: 배우 주말; 악기: 피아노 기타 바이올린 드럼
책 도서 소설: 읽; 노래 음악: 가수; 신발: 운동화 구두; 옷 의류: 셔츠 바지 코트
음식 메뉴 요리 식사 식당 맛집 간식: 먹 알레르기 채식; 음료: 커피 카페인; 술: 맥주 소주 와인
병원 진료 의사: 진단 검사 치과; 건강 질환 아픈 아프 아팠: 병원 통증 진단; 약: 복용 처방; 체중 몸무게: kg 킬로
생일 생신: 태어; 나이: 살 년생; 이름 성함; 결혼: 예식 신혼
마감 기한 데드라인; 일정 약속 예약 스케줄; 회의 미팅; 시작 개시; 종료 완료 끝; 변경 바꾸 바꿨 바꾼 바뀐
이유 원인: 때문; 오류 에러 버그 장애: error; 배포 릴리스 출시: deploy; 데이터베이스 디비 db; 테스트 test
캐시 cache; 서버 server; 로그 log; 속도 성능 지연: 느려 latency; 목표 계획
선생 강사 교수 코치 트레이너; 동료 직원 팀원; 사장 대표; 고객 손님; 친구 동창 지인; 할머니 외할머니; 아기 애기
가게 매장 상점; 가전: 냉장고 세탁기 에어컨 청소기; 가구: 침대 소파 책상 의자; 식물 화분: 꽃
색 색깔 색상; 크기 사이즈 치수; 무게: kg 그램; 거리: km 킬로; 기간 동안: 개월; 횟수: 번 회; 인원: 명
교통 출퇴근 통근: 버스 지하철 자전거 기차
기차 열차: ktx; 나라 국가 해외 외국: 일본 미국 중국 유럽 여행
도시 지역: 서울 부산 제주; 고향 본가; 언어 외국어: 영어 일본어 중국어; 성적 점수: 등급; 교재 문제집; 과제 숙제
예산 한도 상한; 수입 소득: 월급; 지출 생활비
투자: 주식 펀드 코인; 보증금 전세; 이율 금리 이자; 세금: 연말정산
해지 취소 탈퇴; 가입 등록 신청; 계약 약정; 구독 멤버십 회원권; 교환 교체; 분실 잃어; 파손 깨졌 깨져 망가
부상 다친 다쳤: 삐었 인대 골절; 관절: 무릎 허리 어깨 발목 손목; 수면 잠: 불면; 영양제: 비타민; 다이어트 감량
디저트 후식: 케이크 빵; 과일: 사과 딸기 복숭아; 해산물: 새우 조개 생선; 고기 육류; 유제품: 우유 치즈
공연 콘서트: 뮤지컬 연극; 영화 드라마: 봤; 대회 시합 경기: 마라톤; 모임 동호회 동아리; 행사 이벤트 축제
자료 문서 보고서; 발표 프레젠테이션; 면접 인터뷰; 퇴사 사직: 그만; 승진 진급; 휴일 연차 휴무; 업무 담당: 맡
걱정 고민 불안; 해결 조치 대책: 고쳤; 방법 방식; 규칙 원칙 정책; 도구 툴 프로그램; 기기 장치 장비
쿼리 query; 인덱스 색인 index; 테이블 table; 컬럼 column; 버전 version; 브랜치 branch; 커밋 commit; 빌드 build
타임아웃 timeout; 메모리 memory; 백업 backup; 마이그레이션 migration; 토큰 token; 큐 queue; 알림 경보 alert
파이썬 python; 자바 java; 리액트 react; 도커 docker; 쿠버네티스 kubernetes; 레디스 redis; 깃허브 github
"""


def related_terms(words: list[str], korean: list[str]) -> list[str]:
    """Terms to look for beside these words, and beside those that the Korean words start with."""
    table = _table()
    by_start = _korean_heads()
    heads = [word for word in words if word in table]
    heads += [head for word in korean for head in by_start.get(word[:2], ()) if word.startswith(head)]
    return [term for head in heads for term in _terms_for(head)]


@cache
def _terms_for(head: str) -> list[str]:
    """The terms of a head word's related words. Single characters count only where there is no other."""
    each = [terms_of(word) for word in _table()[head]]
    return [term for terms in each for term in [term for term in terms if len(term) > 1] or terms]


@cache
def _korean_heads() -> dict[str, list[str]]:
    """The Korean head words, by their first two syllables."""
    heads: dict[str, list[str]] = {}
    for head in filter(is_hangul, _table()):
        heads.setdefault(head[:2], []).append(head)
    return heads


@cache
def _table() -> dict[str, list[str]]:
    """The related words of each head word, which is one before the colon of its group."""
    table: dict[str, list[str]] = {}
    for group in _GROUPS.strip().replace("\n", ";").split(";"):
        heads = group.partition(":")[0].split()
        for head in heads:
            others = [word for word in group.replace(":", "").split() if word != head]
            table.setdefault(head if is_hangul(head) else terms_of(head)[0], []).extend(others)
    return table
